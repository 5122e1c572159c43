package main_test

import (
	"encoding/json"
	"io"
	"net"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flumewasm/flumewasm/internal/agenttest"
	"github.com/flumewasm/flumewasm/internal/testtool"
)

// netScreen prints what a source puts in channel.c.
const netScreen = `
channel "memory" "c" {}
sink "console" "screen" {
  channel = channel.c
  format  = "json"
}
`

type netEvent struct {
	Headers map[string]string
	Body    string
}

// netAddress returns the loopback port that a source has been given.
func netAddress(t *testing.T, agent *agenttest.Process, source string) string {
	t.Helper()
	for line := range strings.Lines(agent.Log()) {
		if strings.Contains(line, "listening") && strings.Contains(line, "source."+source) {
			return regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(line)
		}
	}
	t.Fatal("the log does not say where source." + source + " listens")
	return ""
}

// netEvents waits until netScreen has printed at least n events, and returns them all.
func netEvents(t *testing.T, agent *agenttest.Process, n int) (events []netEvent) {
	t.Helper()
	agenttest.Eventually(t, strconv.Itoa(n)+" events", func() bool { return strings.Count(agent.Output(), "\n") >= n })
	output := agent.Output()
	for line := range strings.Lines(output[:strings.LastIndex(output, "\n")+1]) {
		var e netEvent
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatal(err)
		}
		events = append(events, e)
	}
	return events
}

// netFields gives each event as its body and some of its headers, with bars between.
func netFields(events []netEvent, headers ...string) (lines []string) {
	for _, e := range events {
		for _, key := range headers {
			e.Body += "|" + e.Headers[key]
		}
		lines = append(lines, e.Body)
	}
	return lines
}

func netNumbered(prefix string, n int) (lines []string) {
	for i := range n {
		lines = append(lines, prefix+strconv.Itoa(i))
	}
	return lines
}

func netDial(t *testing.T, network, address string) net.Conn {
	t.Helper()
	conn, err := net.Dial(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(agenttest.Patience))
	return conn
}

func netSend(t *testing.T, conn io.Writer, text string) {
	t.Helper()
	if _, err := io.WriteString(conn, text); err != nil {
		t.Fatal(err)
	}
}

// netRun runs a real program in the folder, and returns its standard output.
func netRun(t *testing.T, f *agenttest.Folder, input, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), testtool.Need(t, program), args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = f.Dir, strings.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(output)
}
