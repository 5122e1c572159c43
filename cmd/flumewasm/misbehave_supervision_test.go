package main_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/flumewasm/flumewasm/internal/agenttest"
)

func TestMisbehavingPluginsAreRestarted(t *testing.T) {
	t.Parallel()
	m := newMisbehaviour(t)
	m.Copy(agenttest.GoPlugin(t, "./testdata/misbehave/panics"), "panics.wasm")
	m.configure(`
plugin "panics" {
  path  = "panics.wasm"
  allow = ["stdout"]
  limits { timeout = "1m" }
}
source "panics" "shaky" {
  total    = 5
  channels = [channel.shaky]
  backoff  = "10ms"
  interceptor "panics" { dead_letter = channel.dead }
}
channel "memory" "shaky" {}
sink "panics" "shaky" {
  channel    = channel.shaky
  batch_size = 1
  backoff    = "10ms"
}
channel "memory" "dead" {}
sink "file" "dead" {
  channel = channel.dead
  path    = "out/dead.log"
}
source "panics" "hopeless" {
  total       = 1
  always      = true
  channels    = [channel.healthy]
  backoff     = "100ms"
  max_backoff = "400ms"
}`)
	m.agent = m.Start()
	m.expect("source.shaky", "fresh instance", "panic: the source fell over")
	m.expect("sink.shaky", "fresh instance", "panic: the sink fell over")
	m.expect("source.shaky/panics", "panic: assignment to entry in nil map", ".Intercept < ")
	var crashes []string
	agenttest.Eventually(t, "the crashes and the deliveries", func() bool {
		crashes = logLinesWithAll(m.agent.Log(), "source.hopeless", "the source fell over")
		return len(crashes) >= 5 && strings.HasSuffix(m.agent.Output(), "4\n")
	})
	m.WaitLines("out/dead.log", 1)
	m.finish()

	// Whatever was put or taken when a plugin crashed came exactly once, and only the poison event went aside.
	agenttest.SameLines(t, strings.Fields(m.agent.Output()), []string{"0", "1", "3", "4"})
	agenttest.SameLines(t, m.Lines("out/dead.log"), []string{"2"})

	for i, most := range []time.Duration{100, 200, 400, 400} {
		most *= time.Millisecond
		at, pause := crashTimes(t, crashes[i])
		next, _ := crashTimes(t, crashes[i+1])
		if pause > most || pause < most*3/4 || next.Sub(at) < pause-time.Millisecond {
			t.Errorf("crash %d: the pause of up to %v was given as %v, and took %v", i, most, pause, next.Sub(at))
		}
	}
}

func TestMisbehavingBuiltInIsRestarted(t *testing.T) {
	t.Parallel()
	m := newMisbehaviour(t)
	m.configure(`
source "seq" "starved" {
  channels   = [channel.wide]
  batch_size = 10000000
  limits { memory = "16MiB" }
}
channel "memory" "wide" {
  capacity             = 10000000
  transaction_capacity = 10000000
}
sink "null" "wide" { channel = channel.wide }`)
	m.agent = m.Start()
	agenttest.Eventually(t, "a second instance to crash", func() bool {
		m.feed()
		return len(logLinesWithAll(m.agent.Log(), "source.starved", "fresh instance", "over the memory limit of 16 MiB")) >= 2
	})
	m.finish()
}

func crashTimes(t *testing.T, line string) (at time.Time, pause time.Duration) {
	t.Helper()
	match := regexp.MustCompile(`^(\S+) .*"retry_in": "(\w+)"`).FindStringSubmatch(line)
	if match == nil {
		t.Fatalf("no time or pause in %s", line)
	}
	at, timeErr := time.Parse(time.RFC3339, match[1])
	pause, err := time.ParseDuration(match[2])
	if err := errors.Join(timeErr, err); err != nil {
		t.Fatal(err)
	}
	return at, pause
}
