package main_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hamba/avro/v2/ocf"

	"github.com/flumewasm/flumewasm/internal/agenttest"
	"github.com/flumewasm/flumewasm/internal/testtool"
)

type avroEvent struct {
	Headers map[string]string `avro:"headers"`
	Body    []byte            `avro:"body"`
}

func fileSinkRecords(t *testing.T, content string) (events []avroEvent) {
	t.Helper()
	decoder, err := ocf.NewDecoder(strings.NewReader(content))
	for err == nil && decoder.HasNext() {
		events = append(events, avroEvent{})
		err = decoder.Decode(&events[len(events)-1])
	}
	if err == nil {
		err = decoder.Error()
	}
	if err != nil {
		t.Fatalf("after %d records: %v", len(events), err)
	}
	return events
}

// fileSinkBodies reads every file in out, each with the usual reader for its extension.
func fileSinkBodies(t *testing.T, f *agenttest.Folder) (bodies []string) {
	t.Helper()
	for _, name := range f.Glob("out/*") {
		text := f.Read(name)
		switch extension := name[strings.LastIndexByte(name, '.'):]; extension {
		case ".avro":
			for _, e := range fileSinkRecords(t, text) {
				bodies = append(bodies, string(e.Body))
			}
			continue
		case ".gz", ".zst":
			var complaint bytes.Buffer
			cmd := exec.Command(testtool.Need(t, map[string]string{".gz": "gzip", ".zst": "zstd"}[extension]), "-dc", f.Path(name))
			cmd.Stderr = &complaint
			plain, err := cmd.Output()
			if text = string(plain); err != nil {
				t.Fatalf("%s: %v: %s", name, err, &complaint)
			}
		case ".tmp":
			t.Fatalf("%s is stranded", name)
		}
		if !strings.HasSuffix(text, "\n") {
			t.Fatalf("%s is empty, or ends in half a line", name)
		}
		bodies = append(bodies, strings.Split(text[:len(text)-1], "\n")...)
	}
	return bodies
}

func fileSinkSize(f *agenttest.Folder) (size int64) {
	for _, name := range f.Glob("out/*") {
		if info, err := os.Stat(f.Path(name)); err == nil {
			size += info.Size()
		}
	}
	return size
}

func fileSinkLines(from, to int) (lines []string) {
	for i := from; i < to; i++ {
		lines = append(lines, fmt.Sprintf("line %d of a log that must come out just as it went in", i))
	}
	return lines
}

func TestFileSinkIsExactlyOnceThroughKills(t *testing.T) {
	t.Parallel()
	for name, sink := range map[string]string{
		"text":        `path = "out/a.log"`,
		"rolled gzip": `path = "out/a.log.gz"; compression = "gzip"; roll_count = 1700`,
		"zstd":        `path = "out/a.log.zst"; compression = "zstd"`,
		"rolled avro": `path = "out/a.avro"; format = "avro"; compression = "deflate"; roll_size = "100KiB"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const kills, each = 4, 3000
			f := fileSinkAgent(t, "file", sink+"; batch_size = 50")
			for round := range kills {
				agent := f.Start()
				before := fileSinkSize(f)
				fileSinkSpool(t, f, fileSinkLines(round*each, (round+1)*each)...)
				agenttest.Eventually(t, "more output", func() bool { return fileSinkSize(f) > before })
				agent.Kill()
			}
			f.Once()
			agenttest.SameLines(t, fileSinkBodies(t, f), fileSinkLines(0, kills*each))
		})
	}
}

func TestFileSinkStrandsNoFileBehindAMemoryChannel(t *testing.T) {
	t.Parallel()
	f := fileSinkAgent(t, "memory", `path = "out/a.log.gz"; compression = "gzip"; roll_interval = "1h"`)
	agent := f.Start()
	fileSinkSpool(t, f, "a")
	agenttest.Eventually(t, "output", func() bool { return fileSinkSize(f) > 0 })
	agent.Kill()
	f.Once()
	if bodies := fileSinkBodies(t, f); len(bodies) == 0 || bodies[0] != "a" {
		t.Errorf("the files hold %q", bodies)
	}
}

func TestFileSinkNeverCutsAnotherWritersLines(t *testing.T) {
	t.Parallel()
	f := fileSinkAgent(t, "file", `path = "out.log"`)
	agent := f.Start()
	fileSinkSpool(t, f, "ours")
	f.WaitLines("out.log", 1)
	agent.Kill()
	f.Append("out.log", "theirs\n")
	agenttest.Contains(t, f.Once().Log(), "may have another writer")
	agenttest.Contains(t, f.Read("out.log"), "ours\ntheirs\n")
}

func TestFileSinkAvroFilesGrowThroughRestarts(t *testing.T) {
	t.Parallel()
	for _, codec := range []string{"none", "deflate", "zstd"} {
		f := fileSinkAgent(t, "memory", `path = "a.avro"; format = "avro"; compression = "`+codec+`"`)
		for _, line := range []string{"key=é timestamp=1 a", "key=\xff \xff"} {
			fileSinkSpool(t, f, line)
			f.Once()
		}
		want := []avroEvent{
			{map[string]string{"key": "é", "timestamp": "1"}, []byte("key=é timestamp=1 a")},
			{map[string]string{"key": "\ufffd"}, []byte("key=\xff \xff")},
		}
		if diff := cmp.Diff(want, fileSinkRecords(t, f.Read("a.avro"))); diff != "" {
			t.Errorf("%s: %s", codec, diff)
		}
	}
}

func TestFileSinkHoldsEventsRatherThanSpoilAFile(t *testing.T) {
	t.Parallel()
	f := fileSinkAgent(t, "file", `path = "out/a.gz"; compression = "gzip"; backoff = "1ms"`)
	f.Write("out/a.gz", "plain text\n")
	fileSinkSpool(t, f, "a")
	f.Run("run", "--once").Fails("a.gz: it is not a gzip file; move it away")
	fileSinkHolds(t, f, "out/*", "out/a.gz: plain text\n")
	if err := os.Remove(f.Path("out/a.gz")); err != nil {
		t.Fatal(err)
	}
	f.Once()
	agenttest.SameLines(t, fileSinkBodies(t, f), []string{"a"})
}
