package main_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/flumewasm/flumewasm/internal/agenttest"
	"github.com/flumewasm/flumewasm/internal/testtool/loopdisk"
)

func channelHTTPSource(address string) string {
	return fmt.Sprintf("source \"http\" \"in\" {\n  listen = %q\n  format = \"text\"\n  channels = [channel.disk]\n}\n", address)
}

// postToChannel reports whether the agent acknowledged the lines.
func postToChannel(address string, lines []string) bool {
	client := http.Client{Timeout: agenttest.Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Post("http://"+address, "text/plain", strings.NewReader(channelText(lines)))
	return err == nil && response.Body.Close() == nil && response.StatusCode/100 == 2
}

func TestChannelTornTail(t *testing.T) {
	t.Parallel()
	address := agenttest.FreeAddress(t)
	f := agenttest.New(t, channelHTTPSource(address)+diskChannel(""))
	agent := f.Start()
	if !postToChannel(address, channelLines(0, 100)) {
		t.Fatal("the events were refused")
	}
	agent.Kill()
	f.Append(channelFirstLog, f.Read(channelFirstLog)[1024:3000]+strings.Repeat("\x00", 500))
	agenttest.Contains(t, f.Run("channel", "verify").Succeeds().Output(), "unfinished write")
	f.Write("agent.hcl", diskChannel("")+channelSink)
	agenttest.Contains(t, f.Once().Log(), "cut off an unfinished write")
	agenttest.SameLines(t, f.Lines("out.log"), channelLines(0, 100))
}

func TestChannelFlippedByte(t *testing.T) {
	t.Parallel()
	f := queuedChannel(t, "")
	flipChannelByte(t, f, channelFirstLog, strings.Index(f.Read(channelFirstLog), "line 0000350"))
	f.Run("run", "--once").Fails("set aside a damaged record", channelFirstLog, `"offset": `, "100 damaged")
	agenttest.SameLines(t, f.Lines("out.log"), slices.Concat(channelLines(0, 300), channelLines(400, 1000)))
	copies := f.Glob("data/channels/disk/data/damaged/*")
	if len(copies) != 1 || !strings.Contains(f.Read(copies[0]), "line 0000399") {
		t.Fatalf("the copies are %q", copies)
	}
}

func TestChannelWithoutItsCheckpoints(t *testing.T) {
	t.Parallel()
	const first, backup, options = "data/channels/disk/checkpoint/checkpoint", "data/channels/disk/backup/checkpoint", "use_dual_checkpoints = true\nmax_file_size = \"16KiB\""
	f := queuedChannel(t, options)
	for round, step := range []struct {
		harm func()
		uses string
	}{
		{func() { flipChannelByte(t, f, first, 515) }, backup},
		{func() { f.Write(first, ""); flipChannelByte(t, f, backup, 20) }, "replays the whole log"},
		{func() { _, _ = os.Remove(f.Path(first)), os.Remove(f.Path(backup)) }, "replays the whole log"},
	} {
		step.harm()
		agenttest.Contains(t, f.Run("channel", "inspect").Succeeds().Output(), step.uses)
		f.Write("agent.hcl", diskChannel(options)+channelSink)
		agenttest.Contains(t, f.Once().Log(), "a checkpoint cannot be used")
		agenttest.SameLines(t, f.Lines("out.log"), channelLines(0, 1000*(round+1)))
		f.Write("agent.hcl", channelSource+diskChannel(options))
		f.Write(fmt.Sprint("spool/", round), channelText(channelLines(1000*(round+1), 1000*(round+2))))
		f.Once()
	}
}

func TestChannelOnAFullDisk(t *testing.T) {
	t.Parallel()
	const lines = 300_000 // about twice what the disk holds
	disk := loopdisk.New(t, 14<<20)
	config := strings.Replace(channelSource, "100", "2000", 1) + diskChannel(fmt.Sprintf("data_dirs = [%q]\ncheckpoint_dir = %[1]q\nmax_file_size = \"1MiB\"", disk.Dir+"/channel"))
	f := agenttest.New(t, config)
	f.Write("spool/a", channelText(channelLines(0, lines)))
	agent := f.Start()
	agent.WaitLog("no space for puts")
	disk.Fill()
	f.Write("agent.hcl", config+channelSink)
	agent.Signal(syscall.SIGHUP)
	agenttest.Eventually(t, "the whole file to be read", func() bool { return len(f.Glob("spool/*.COMPLETED")) == 1 })
	agenttest.SameLines(t, f.WaitLines("out.log", lines), channelLines(0, lines))
	agent.WaitLog("has space for puts again")
	agent.Stop()
}

func TestChannelStopsAtAFailedSync(t *testing.T) {
	t.Parallel()
	device, address := loopdisk.New(t, 64<<20), agenttest.FreeAddress(t)
	disk, admin := device.Inner(32<<20), agenttest.FreeAddress(t)
	wantHealth := func(want int) {
		t.Helper()
		response, err := http.Get("http://" + admin + "/healthz")
		if err != nil || response.Body.Close() != nil || response.StatusCode != want {
			t.Fatalf("got %v, %v; want the status %d", response, err, want)
		}
	}
	f := agenttest.New(t, fmt.Sprintf("agent { admin = %q }\n", admin)+channelHTTPSource(address)+diskChannel(fmt.Sprintf("data_dirs = [%q]", disk.Dir+"/channel")))
	agent := f.Start()
	if !postToChannel(address, channelLines(0, 100)) {
		t.Fatal("the events were refused")
	}
	wantHealth(http.StatusOK)
	device.PowerCut()
	for range 2 {
		if postToChannel(address, channelLines(100, 200)) {
			t.Fatal("events were acknowledged")
		}
	}
	agent.WaitLog("the file channel has stopped")
	wantHealth(http.StatusServiceUnavailable)
	agent.Signal(syscall.SIGTERM)
	agent.Fails("Error: channel.disk", "cannot sync", "check the disk")
}

func TestChannelRefusalsChangeNothing(t *testing.T) {
	t.Parallel()
	const options = channelEncryption + `data_dirs = ["one", "two"]` + "\n"
	for name, test := range map[string]struct {
		cause func(*testing.T, *agenttest.Folder)
		says  string
	}{
		"wrong key": {func(_ *testing.T, f *agenttest.Folder) { f.Write("a.key", strings.Repeat("0b", 32)) }, `wrong key: the key "a"`},
		"missing data directory": {func(t *testing.T, f *agenttest.Folder) {
			if err := os.Rename(f.Path("two"), f.Path("unmounted")); err != nil {
				t.Fatal(err)
			}
		}, "two is missing or empty"},
		"newer format": {func(_ *testing.T, f *agenttest.Folder) {
			label := []byte(f.Read("one/manifest"))[:508]
			label[8]++
			label = binary.LittleEndian.AppendUint32(label, crc32.Checksum(label, crc32.MakeTable(crc32.Castagnoli)))
			f.Write("one/manifest", string(label)+string(label))
		}, "format version 2"},
		"second agent": {func(_ *testing.T, f *agenttest.Folder) {
			f.Write("agent.hcl", diskChannel(options))
			f.Start().Signal(syscall.SIGSTOP) // so that it changes nothing itself
		}, "is in use"},
		"one directory for both checkpoints": {func(_ *testing.T, f *agenttest.Folder) {
			f.Write("agent.hcl", diskChannel(options+"use_dual_checkpoints = true\nbackup_checkpoint_dir = \"data/channels/disk/checkpoint\""))
		}, "a backup needs a directory of its own"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := queuedChannel(t, options)
			test.cause(t, f)
			check := channelUnchanged(t, f)
			f.Run("run").Fails(test.says)
			f.Run("channel", "verify").Fails(test.says)
			check()
		})
	}
}
