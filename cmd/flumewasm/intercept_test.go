package main_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flumewasm/flumewasm/internal/agenttest"
)

type interceptedEvent struct {
	Headers map[string]string
	Body    string
}

func interceptedEvents(t *testing.T, lines []string) (events []interceptedEvent) {
	t.Helper()
	for _, line := range lines {
		var e interceptedEvent
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatal(err)
		}
		events = append(events, e)
	}
	return events
}

// interceptedTo returns a channel, and a sink that writes it to NAME.json.
func interceptedTo(kind, name, options string) string {
	return fmt.Sprintf(`
channel %q %q {
  %s
}
sink "file" %[2]q {
  channel = channel.%[2]s
  path    = "out/%[2]s.json"
  format  = "json"
  sync    = false
}
`, kind, name, options)
}

func TestEveryInterceptorInOneChain(t *testing.T) {
	t.Parallel()
	f := agenttest.New(t, `
source "spooldir" "in" {
  spool_dir = "spool"
  channels  = [channel.main]
  interceptor "regex_filter" {
    regex          = "healthz"
    exclude_events = true
  }
  interceptor "dedupe" {}
  interceptor "redact" {}
  interceptor "json" {
    headers     = { tmp_at = "at", server = "on.name" }
    on_invalid  = "reject"
    dead_letter = channel.bad
  }
  interceptor "parse_time" {
    header    = "tmp_at"
    time_zone = "Asia/Kolkata"
  }
  interceptor "lookup" {
    table   = "servers.csv"
    header  = "server"
    charset = "windows-1252"
  }
  interceptor "regex_extractor" { regex = "code (?P<code>\\d+)" }
  interceptor "search_replace" {
    search_pattern = "^.*\"text\":\"(?P<text>.*)\"}$"
    replace_string = "$${text}!"
  }
  interceptor "remove_header" { matching = "tmp_.*" }
  interceptor "sample" {
    rate   = 0
    header = "sampled"
  }
  interceptor "static" { headers = { dc = "east" } }
  interceptor "host" { use_ip = false }
  interceptor "timestamp" { header_name = "seen" }
  interceptor "uuid" {}
}`+interceptedTo("file", "main", `minimum_required_space = "1MiB"`)+interceptedTo("memory", "bad", ""))
	f.Write("servers.csv", "Server;Owner;Sampled\r\nweb1;Zo\xeb;\r\nnoisy;ops;yes\r\n")
	line := `{"at":"2024-03-01 05:30:00.25","on":{"name":"web1"},"text":"code 7 for jo@example.com"}` + "\n"
	f.Write("spool/a.log", line+"GET /healthz\n"+line+"plain, by al@example.com\n"+strings.Replace(line, "web1", "noisy", 1))
	f.Once()

	got := interceptedEvents(t, f.Lines("out/main.json"))
	if len(got) != 1 || len(got[0].Headers["id"]) != 36 || len(got[0].Headers["seen"]) != 13 {
		t.Fatalf("got %v", got)
	}
	delete(got[0].Headers, "id")
	delete(got[0].Headers, "seen")
	host, _ := os.Hostname()
	if diff := cmp.Diff(interceptedEvent{
		map[string]string{"timestamp": "1709251200250", "server": "web1", "owner": "Zoë", "code": "7", "dc": "east", "host": host},
		"code 7 for [REDACTED]!",
	}, got[0]); diff != "" {
		t.Error(diff)
	}
	agenttest.Contains(t, f.Read("out/bad.json"), `"body":"plain, by [REDACTED]"`, "the body is not a JSON object")
}

func TestWhatIsRedactedOrFilteredNeverReachesTheDisk(t *testing.T) {
	t.Parallel()
	f := agenttest.New(t, `
source "spooldir" "in" {
  spool_dir = "spool"
  channels  = [channel.disk]
  interceptor "regex_extractor" { regex = "from (?P<from>\\S+)" }
  interceptor "regex_filter" { regex = "^kept" }
  interceptor "redact" {}
}
channel "file" "disk" { minimum_required_space = "1MiB" }`)
	f.Write("spool/a.log", "kept from private@example.com\nprivate and dropped\n")
	f.Once()
	var stored string
	if err := fs.WalkDir(os.DirFS(f.Dir), "data", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			stored += f.Read(name)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(stored, "kept from [REDACTED]") || strings.Contains(stored, "private") {
		t.Errorf("the channel holds %.2000q", stored)
	}
}

func interceptedCount(from, to, step int) (bodies []string) {
	for n := from; n < to; n += step {
		bodies = append(bodies, strconv.Itoa(n))
	}
	return bodies
}

func interceptedBodies(t *testing.T, f *agenttest.Folder, channel string) (bodies []string) {
	for _, e := range interceptedEvents(t, f.Lines("out/"+channel+".json")) {
		bodies = append(bodies, e.Body)
	}
	return bodies
}

// The tight channel holds one batch and never waits, so the source keeps finding it full.
func TestAFullChannelBehindDedupeLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	const tight = "capacity = 10\nkeep_alive = \"0s\""
	f := agenttest.New(t, `
source "spooldir" "in" {
  spool_dir = "spool"
  channels  = [channel.roomy, channel.tight]
  interceptor "dedupe" {}
}`+interceptedTo("memory", "roomy", "")+interceptedTo("memory", "tight", tight))
	want := interceptedCount(0, 80, 1)
	f.Write("spool/a.log", strings.Join(slices.Concat(want[:45], want), "\n"))
	f.Once()
	agenttest.SameLines(t, interceptedBodies(t, f, "tight"), want)
	agenttest.SameLines(t, interceptedBodies(t, f, "roomy"), want)
}

func TestSelectorsRouteAndSkipAFullOptionalChannel(t *testing.T) {
	t.Parallel()
	source := func(name, channels, rest string) string {
		return fmt.Sprintf("source \"seq\" %q {\ntotal_events = 100\nbatch_size = 5\nchannels = [%s]\n%s\n}\n", name, channels, rest)
	}
	config := `channel "file" "stuck" {
  capacity               = 5
  minimum_required_space = "1MiB"
}
` + source("copied", "channel.copy, channel.stuck", `selector "replicating" { optional = [channel.stuck] }`) +
		source("spread", "channel.even, channel.odd", `selector "load_balancing" {}`) +
		source("routed", "channel.tens, channel.rest, channel.stuck", `
interceptor "regex_extractor" { regex = "(?P<last>[05])$" }
selector "multiplexing" {
  header   = "last"
  mapping  = { "0" = [channel.tens] }
  optional = { "0" = [channel.stuck], "5" = [channel.stuck] }
  default  = [channel.rest]
}`)
	want := map[string][]string{
		"copy": interceptedCount(0, 100, 1), "even": interceptedCount(0, 100, 2), "odd": interceptedCount(1, 100, 2), "tens": interceptedCount(0, 100, 10),
		"rest": slices.DeleteFunc(interceptedCount(0, 100, 1), func(n string) bool { return strings.HasSuffix(n, "0") }),
	}
	for channel := range want {
		config += interceptedTo("memory", channel, "")
	}
	f := agenttest.New(t, config)
	f.Once()
	for channel, bodies := range want {
		agenttest.SameLines(t, interceptedBodies(t, f, channel), bodies)
	}
}

func TestAMillionEventsFitASmallInterceptorMemory(t *testing.T) {
	t.Parallel()
	f := agenttest.New(t, `
source "seq" "in" {
  total_events = 1000000
  channels     = [channel.main]
  interceptor "uuid" {
    limits { memory = "24MiB" }
  }
  interceptor "regex_filter" {
    regex = "99999$"
    limits { memory = "24MiB" }
  }
}`+interceptedTo("memory", "main", ""))
	f.Once()
	agenttest.SameLines(t, interceptedBodies(t, f, "main"), interceptedCount(99999, 1000000, 100000))
}

func TestInterceptorMistakesAreShownAtTheirLines(t *testing.T) {
	t.Parallel()
	f := agenttest.New(t, `source "seq" "in" {
  channels = [channel.main]
  interceptor "lookup" {
    header = "host"
    table  = "hosts.csv"
  }
  interceptor "regex_filter" {
    regex = "(?<=a)b"
  }
}
channel "memory" "main" {}`)
	f.Write("hosts.csv", "host,team\nweb1,a\nweb1,b\n")
	f.Run("validate").Fails("agent.hcl line 5", `the key "web1" has other values on line 2`, "agent.hcl line 8", "look-around")
}
