package main_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flumewasm/flumewasm/internal/agenttest"
)

var soakFor = flag.Duration("soak", 0, "how long TestSoak runs, 3m or more")

// soakConfig has three flows: taildir to a file, HTTP to HTTP, and spooldir by Avro to HTTP.
// $ONE and $TWO change at reloads, each restarting some of the components.
const soakConfig = `
agent {
  admin       = "$ADMIN"
  dead_letter = channel.dead
}
plugin "moody" {
  path = "moody.wasm"
  limits { timeout = "10s" }
}
source "taildir" "tail" {
  paths      = ["tail/app.log*"]
  batch_size = 100$ONE
  channels   = [channel.files]
  interceptor "moody" { suffix = " $TWO" }
}
source "http" "post" {
  listen           = "$HTTP"
  format           = "text"
  client_ip_header = "ip$TWO"
  channels         = [channel.web, channel.ram]
  interceptor "moody" { suffix = " $ONE" }
  interceptor "timestamp" {}
}
source "spooldir" "spool" {
  spool_dir     = "spool"
  delete_policy = "immediate"
  channels      = [channel.relay]
  interceptor "regex_extractor" { regex = " (?P<n$ONE>[0-9]+) " }
}
source "avro" "relay" {
  listen   = "$AVRO"
  channels = [channel.web]
  interceptor "moody" {}
}
channel "file" "files" {
  max_file_size = "1MiB"
  capacity      = 100000$TWO
}
channel "file" "web" { max_file_size = "1MiB" }
channel "file" "relay" { max_file_size = "1MiB" }
channel "file" "dead" { max_file_size = "1MiB" }
channel "memory" "ram" { capacity = 10000$ONE }
sink "file" "files" {
  channel  = channel.files
  path     = "files.log"
  template = "{body} $ONE"
}
sink "avro" "relay" {
  channel = channel.relay
  address = "$AVRO"
}
sink "http" "web" {
  channel     = channel.web
  url         = "$URL"
  template    = "{body} $TWO"
  max_backoff = "2s"
}
sink "file" "dead" {
  channel = channel.dead
  path    = "dead.log"
}
sink "null" "ram" { channel = channel.ram }
`

const (
	soakBatch     = 200 // events, five times a second, for each flow
	soakTrapEvery = 9973
	soakPadding   = "GET /api/v1/items?page=1 HTTP/1.1 Mozilla/5.0 (X11; Linux x86_64)"
)

func soakOrder(n int) string {
	if n%soakTrapEvery == soakTrapEvery-1 {
		return "panic"
	}
	return "pass"
}

// soakFeed sends a flow's numbered events until ctx ends, and counts those that were taken.
func soakFeed(ctx context.Context, flow string, sent *int, send func(text string) error) error {
	for tick := time.Tick(200 * time.Millisecond); ctx.Err() == nil; <-tick {
		var text strings.Builder
		for n := *sent; n < *sent+soakBatch; n++ {
			fmt.Fprintln(&text, soakOrder(n), flow, n, soakPadding)
		}
		if err := send(text.String()); err != nil {
			return err
		}
		*sent += soakBatch
	}
	return nil
}

func soakAppend(name, text string) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(text)
	return err
}

// soakPost repeats a request until the agent acknowledges it.
func soakPost(address, text string) (err error) {
	client := http.Client{Timeout: agenttest.Patience}
	for began, tick := time.Now(), time.Tick(100*time.Millisecond); time.Since(began) < agenttest.Patience; <-tick {
		var response *http.Response
		if response, err = client.Post("http://"+address, "text/plain", strings.NewReader(text)); err == nil {
			response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return nil
			}
			err = fmt.Errorf("status %d", response.StatusCode)
		}
	}
	return err
}

// TestSoak kills the agent only in its first third. One process then lives through all else, so that a leak can show.
func TestSoak(t *testing.T) {
	if *soakFor == 0 {
		t.Skip("make soak runs it")
	}
	f := agenttest.New(t, "")
	var down atomic.Bool
	var writing sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		writing.Lock()
		defer writing.Unlock()
		if down.Load() && rand.N(2) == 0 {
			panic(http.ErrAbortHandler)
		} else if err != nil || down.Load() || soakAppend(f.Path("web.log"), string(body)) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	admin, ingest, relay := agenttest.FreeAddress(t), agenttest.FreeAddress(t), agenttest.FreeAddress(t)
	config := func(version int) string {
		return strings.NewReplacer("$ADMIN", admin, "$HTTP", ingest, "$AVRO", relay, "$URL", server.URL,
			"$ONE", fmt.Sprint(version/2%10), "$TWO", fmt.Sprint((version+1)/2%10)).Replace(soakConfig)
	}
	f.Write("agent.hcl", config(0))
	f.Copy(agenttest.GoPlugin(t, "./testdata/moody"), "moody.wasm")
	f.Mkdir("tail")
	f.Mkdir("spool")
	t.Setenv("GODEBUG", "gctrace=1") // for the live heap
	p := f.Start()

	ctx, cancel := context.WithTimeout(t.Context(), *soakFor)
	defer cancel()
	feeds, ctx := errgroup.WithContext(ctx)
	sent := map[string]*int{"tail": new(int), "post": new(int), "spool": new(int)}
	for flow, send := range map[string]func(string) error{
		"post":  func(text string) error { return soakPost(ingest, text) },
		"spool": func(text string) error { return soakAppend(f.Path(fmt.Sprint("spool/", *sent["spool"])), text) },
		"tail": func(text string) error {
			const perFile, kept = 100 * soakBatch, 4
			if n := *sent["tail"]; n > 0 && n%perFile == 0 {
				if err := os.Rename(f.Path("tail/app.log"), f.Path(fmt.Sprint("tail/app.log.", n/perFile%kept))); err != nil {
					return err
				}
			}
			return soakAppend(f.Path("tail/app.log"), text)
		},
	} {
		feeds.Go(func() error { return soakFeed(ctx, flow, sent[flow], send) })
	}

	var kills, reloads, outages int
	gauges := soakGauges{}
	for began, second, tick := time.Now(), 1, time.Tick(time.Second); ctx.Err() == nil; second++ {
		<-tick
		early := time.Since(began) < *soakFor/3
		if was := down.Swap(second%30 >= 20); !was && down.Load() {
			outages++
		}
		switch {
		case p.Ended():
			t.Fatal("the agent ended by itself")
		case early && rand.N(12) == 0:
			p.Kill()
			p, kills = f.Start(), kills+1
		case second%7 == 0:
			reloads++
			agenttest.Contains(t, reload(t, f, p, config(reloads)), "config reloaded")
		case !early:
			gauges.sample(t, p, admin, f.Path("data"))
		}
	}
	down.Store(false)
	if err := feeds.Wait(); err != nil {
		t.Fatal(err)
	}
	t.Logf("%d kills, %d reloads, %d outages", kills, reloads, outages)
	for name, slack := range soakSlack {
		floors, err := level(gauges[name], slack)
		if t.Logf("%s, floor of each quarter: %.1f", name, floors); err != nil {
			t.Error(name, err)
		}
	}
	for began := time.Now(); time.Since(began) < agenttest.Patience; {
		if _, missing := soakLedger(t, f, sent); missing == 0 {
			break
		}
		<-time.After(time.Second)
	}
	p.Stop()
	arrivals, missing := soakLedger(t, f, sent)
	if missing > 0 {
		t.Errorf("%d events never arrived", missing)
	}
	for flow, counts := range arrivals {
		repeats := 0
		for n, count := range counts {
			if count > 1 && soakOrder(n) == "pass" {
				repeats += count - 1
			}
		}
		t.Logf("%s: %d events, %d traps, %d repeats, first missing %d", flow, len(counts), len(counts)/soakTrapEvery, repeats, slices.Index(counts, 0))
		if flow == "tail" && repeats > 0 {
			t.Error("file to file is not exactly once")
		}
	}
}

// soakLedger counts each event's arrivals, and fails the test on a line that is garbled or in the wrong file.
func soakLedger(t *testing.T, f *agenttest.Folder, sent map[string]*int) (arrivals map[string][]int, missing int) {
	arrivals = map[string][]int{}
	for flow, n := range sent {
		arrivals[flow], missing = make([]int, *n), missing+*n
	}
	due := map[string]string{"pass tail": "files.log", "pass post": "web.log", "pass spool": "web.log"}
	for _, name := range []string{"files.log", "web.log", "dead.log"} {
		for _, line := range f.Lines(name) {
			order, rest, _ := strings.Cut(line, " ")
			flow, rest, _ := strings.Cut(rest, " ")
			number, rest, _ := strings.Cut(rest, " ")
			n, err := strconv.Atoi(number)
			if err != nil || n >= len(arrivals[flow]) || order != soakOrder(n) ||
				strings.TrimRight(rest, " 0123456789") != soakPadding || name != cmp.Or(due[order+" "+flow], "dead.log") {
				t.Fatalf("%s has the line %q", name, line)
			}
			if arrivals[flow][n]++; arrivals[flow][n] == 1 {
				missing--
			}
		}
	}
	return arrivals, missing
}
