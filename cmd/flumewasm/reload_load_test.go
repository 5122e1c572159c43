package main_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/flumewasm/flumewasm/internal/agenttest"
)

func processGauge(t *testing.T, admin, name string) float64 {
	t.Helper()
	response, err := http.Get("http://" + admin + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(page)
	if match == nil {
		t.Fatalf("/metrics has no %s", name)
	}
	value, _ := strconv.ParseFloat(string(match[1]), 64)
	return value
}

// postUntil sends numbered lines, each request on a new connection, and again when it is told to.
func postUntil(stop *atomic.Bool, sent *atomic.Int64, address string) error {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for !stop.Load() {
		first := int(sent.Load())
		response, err := client.Post("http://"+address, "text/plain", strings.NewReader(strings.Join(counted(first, first+20), "\n")))
		if err != nil {
			return err
		}
		response.Body.Close()
		if response.StatusCode == http.StatusOK {
			sent.Add(20)
		} else if response.StatusCode != http.StatusServiceUnavailable {
			return fmt.Errorf("status %d", response.StatusCode)
		}
	}
	return nil
}

func TestReloadAHundredTimesUnderLoad(t *testing.T) {
	t.Parallel()
	admin := agenttest.FreeAddress(t)
	config := func(i int) string {
		return fmt.Sprintf("agent { admin = %q }\n", admin) +
			fmt.Sprintf("plugin \"moody\" {\npath = \"v%d.wasm\"\nlimits { timeout = \"10s\" }\n}\n", i/10%2) +
			httpSource(fmt.Sprintf("channels = [channel.disk, channel.ram]\nformat = \"text\"\nclient_ip_header = \"ip%d\"\n", i/7)+suffixed(fmt.Sprint(" ", i))) +
			fmt.Sprintf("channel \"file\" \"disk\" { capacity = %d }\nchannel \"memory\" \"ram\" { capacity = %d }\n", 100000+i/9, 100000+i) +
			fileSinkOf("disk", fmt.Sprint("{body} ", i/3)) + fileSinkOf("ram", fmt.Sprint("{body} ", i/4))
	}
	f := agenttest.New(t, config(0))
	f.Copy(agenttest.GoPlugin(t, "./testdata/moody"), "v0.wasm")
	f.Write("v1.wasm", f.Read("v0.wasm")+"\x00\x03\x02v1") // a custom section makes it another module
	p := f.Start()
	var stop atomic.Bool
	var sent atomic.Int64
	posted := make(chan error, 1)
	go func() { posted <- postUntil(&stop, &sent, netAddress(t, p, "in")) }()

	gauges := map[string][]float64{"flumewasm_goroutines": nil, "flumewasm_process_open_fds": nil, "flumewasm_process_resident_memory_bytes": nil}
	for i := 1; i <= 100; i++ {
		before := sent.Load()
		agenttest.Contains(t, reload(t, f, p, config(i)), "config reloaded")
		agenttest.Eventually(t, "a request after the reload", func() bool { return sent.Load() > before || len(posted) > 0 })
		for name := range gauges {
			gauges[name] = append(gauges[name], processGauge(t, admin, name))
		}
	}
	stop.Store(true)
	if err := <-posted; err != nil {
		t.Fatal(err)
	}
	for name, slack := range map[string]float64{"flumewasm_goroutines": 4, "flumewasm_process_open_fds": 3, "flumewasm_process_resident_memory_bytes": 24 << 20} {
		if early, late := slices.Min(gauges[name][20:40]), slices.Min(gauges[name][80:]); late > early+slack {
			t.Errorf("%s grew from %.0f to %.0f", name, early, late)
		}
	}
	f.WaitLines("disk.log", int(sent.Load()))
	p.Stop()
	for _, name := range []string{"disk.log", "ram.log"} {
		lines := f.Lines(name)
		for i := range lines {
			lines[i], _, _ = strings.Cut(lines[i], " ")
		}
		agenttest.SameLines(t, lines, counted(0, int(sent.Load())))
	}
}
