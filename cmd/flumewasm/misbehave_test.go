package main_test

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/internal/agenttest"
	"github.com/flumewasm/flumewasm/internal/testtool"
)

// misbehavingModule assembles testdata/misbehave/NAME.wat as a plugin with the given options, which are JSON.
func misbehavingModule(t *testing.T, name string, kind abi.Kind, options string) string {
	t.Helper()
	read := func(name string) string {
		text, err := os.ReadFile("testdata/misbehave/" + name + ".wat")
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	source := read(name)
	if strings.Contains(source, "(module") {
		return string(testtool.Wat(t, source))
	}
	description := fmt.Sprintf(`{"plugins":[{"kind":%q,"name":"bad","options":[%s]}]}`, kind, options)
	for _, export := range [][2]string{
		{abi.ExportVersion, ""},
		{abi.ExportDescribe, fmt.Sprintf("(result i32) (call $reply (i32.const 1024) (i32.const %d))", len(description))},
		{abi.ExportConfigure, "(param i32) (result i32) (call $fetch (i32.const 65536) (local.get 0))"},
		{abi.ExportProcess, "(param i32) (result i32) unreachable"},
	} {
		if !strings.Contains(source, export[0]) {
			source += fmt.Sprintf("(func (export %q) %s)", export[0], export[1])
		}
	}
	return string(testtool.Wat(t, fmt.Sprintf("(module %s %s (data (i32.const 1024) %q))", read("frame"), source, description)))
}

// misbehaviour is an agent with a healthy flow, to which a test adds the plugins that misbehave.
type misbehaviour struct {
	*agenttest.Folder
	t     *testing.T
	agent *agenttest.Process
	sent  []string
}

func newMisbehaviour(t *testing.T) *misbehaviour {
	return &misbehaviour{t: t, Folder: agenttest.New(t, `
agent { drain_timeout = "1s" }
source "stdin" "healthy" {
  channels = [channel.healthy]
  interceptor "timestamp" {}
}
channel "memory" "healthy" {}
sink "file" "healthy" {
  channel = channel.healthy
  path    = "out/healthy.log"
  sync    = false
}
`)}
}

func (m *misbehaviour) configure(format string, args ...any) {
	m.Append("agent.hcl", fmt.Sprintf(format, args...)+"\n")
}

func (m *misbehaviour) feed() {
	line := "healthy " + strconv.Itoa(len(m.sent))
	if _, err := io.WriteString(m.agent.Stdin, line+"\n"); err != nil {
		m.t.Fatal(err)
	}
	m.sent = append(m.sent, line)
}

// expect keeps the healthy flow busy until one line of the log has all of parts.
func (m *misbehaviour) expect(parts ...string) {
	m.t.Helper()
	agenttest.Eventually(m.t, fmt.Sprintf("a log line with %q", parts), func() bool {
		m.feed()
		return len(logLinesWithAll(m.agent.Log(), parts...)) > 0
	})
}

// finish checks that the healthy flow has lost nothing, and that the agent can still be stopped.
func (m *misbehaviour) finish() {
	m.t.Helper()
	m.feed()
	m.WaitLines("out/healthy.log", len(m.sent))
	m.agent.Stop()
	agenttest.SameLines(m.t, m.Lines("out/healthy.log"), m.sent)
}

func logLinesWithAll(log string, parts ...string) []string {
	return slices.DeleteFunc(strings.Split(log, "\n"), func(line string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
	})
}

func TestMisbehavingInterceptors(t *testing.T) {
	t.Parallel()
	const late = "over the time limit of 100ms"
	causes := map[string]string{
		"endless_loop":      late,
		"call_tree":         late,
		"memory_fill":       late,
		"sleep":             late,
		"log_flood":         late,
		"costly_regex":      late + " in a kernel",
		"endless_recursion": "stack overflow",
		"memory_growth":     "over the memory limit",
		"table_growth":      "table.grow failed",
		"output_bomb":       "more than the output limit",
		"overlapping_spans": "more than the output limit",
		"span_out_of_range": "the body of event 0 is out of range",
		"absurd_batch":      "the counts in a batch table",
	}
	m := newMisbehaviour(t)
	m.configure(`channel "memory" "dead" {}
sink "file" "dead" {
  channel  = channel.dead
  path     = "out/dead.log"
  format   = "template"
  template = "{dead_letter_component} kept {body}: {dead_letter_reason}"
}
channel "memory" "passed" {}
sink "file" "passed" {
  channel = channel.passed
  path    = "out/passed.log"
}`)
	for name, cause := range causes {
		timeout := "1m"
		if strings.HasPrefix(cause, late) {
			timeout = "100ms"
		}
		m.Write(name+".wasm", misbehavingModule(t, "interceptor/"+name, abi.Interceptor, ""))
		m.configure(`plugin %[1]q {
  path = "%[1]s.wasm"
  limits { timeout = %[2]q }
}
source "seq" %[1]q {
  total_events = 1
  channels     = [channel.passed]
  interceptor %[1]q { dead_letter = channel.dead }
}`, name, timeout)
	}
	m.agent = m.Start()
	for name, cause := range causes {
		m.expect("source."+name+"/"+name, cause)
	}
	m.expect("source.log_flood/log_flood", "log_rate")
	m.WaitLines("out/dead.log", len(causes))
	m.finish()
	for name, cause := range causes {
		if letters := logLinesWithAll(m.Read("out/dead.log"), "/"+name+" kept 0: ", cause); len(letters) != 1 {
			t.Errorf("%s left %d dead letters:\n%s", name, len(letters), m.Read("out/dead.log"))
		}
	}
	if passed := m.Read("out/passed.log"); passed != "" {
		t.Errorf("%.100q got past a failing interceptor", passed)
	}
	if n := strings.Count(m.agent.Log(), "flooding"); n == 0 || n > 1000 {
		t.Errorf("%d lines of the flood were logged", n)
	}
}

func TestMisbehavingSourcesAndSinks(t *testing.T) {
	t.Parallel()
	causes := map[string]string{
		"foreign_handle":  "handle 1 is not an open resource of this plugin",
		"commit_twice":    "is not an open transaction",
		"put_and_take":    "all puts or all takes",
		"spinning_source": "over the time limit of 100ms",
	}
	m := newMisbehaviour(t)
	for name := range causes {
		m.Write(name+".wasm", misbehavingModule(t, "source/"+name, abi.Source, ""))
		m.configure(`plugin %[1]q {
  path = "%[1]s.wasm"
  limits { timeout = "100ms" }
}
source %[1]q %[1]q {
  channels = [channel.healthy]
  backoff  = "5s"
}`, name)
	}
	// The sink shares the healthy channel, so what it takes must come back.
	m.Write("thief.wasm", misbehavingModule(t, "sink/take_and_put", abi.Sink, ""))
	m.configure(`plugin "thief" { path = "thief.wasm" }
sink "thief" "thief" { channel = channel.healthy }`)
	m.agent = m.Start()
	for name, cause := range causes {
		m.expect("source."+name, cause)
	}
	m.expect("sink.thief", "all puts or all takes")
	m.feed()
	m.WaitLines("out/healthy.log", len(m.sent))
	m.agent.Stop()
	// Two sinks on a channel keep no order.
	agenttest.SameLines(t, slices.Sorted(slices.Values(m.Lines("out/healthy.log"))), slices.Sorted(slices.Values(m.sent)))
}
