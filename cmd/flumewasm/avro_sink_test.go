package main_test

import (
	"bytes"
	"crypto/md5"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hamba/avro/v2"

	"github.com/flumewasm/flumewasm/internal/agenttest"
)

// avroEdge makes an agent that sends its spool, with the header k, to address.
func avroEdge(t *testing.T, address, options string, lines ...string) *agenttest.Folder {
	f := agenttest.New(t, `
source "spooldir" "in" {
  spool_dir           = "spool"
  channels            = [channel.main]
  basename_header     = true
  basename_header_key = "k"
}
channel "file" "main" {}
sink "avro" "out" {
  channel = channel.main
  address = "`+address+`"
  backoff = "1ms"
  `+strings.ReplaceAll(options, "; ", "\n")+`
}
`)
	f.Write("spool/f", strings.Join(lines, "\n")+"\n")
	return f
}

// avroServer keeps the bodies of the calls that it answers with OK.
type avroServer struct {
	deflate bool
	// answer returns what follows the handshake; "" to hang up, or "silence".
	answer func(call int, events []avroEvent) string

	mu                 sync.Mutex
	bodies             []string
	calls, connections int
}

func (s *avroServer) start(t *testing.T) string {
	return avroListen(t, func(conn net.Conn) {
		wire := avroWire{Conn: conn, deflate: s.deflate}
		for first := true; ; first = false {
			serial, message, err := wire.receive()
			if err != nil {
				return
			}
			var welcome []byte
			if first {
				welcome, message = avroWelcomeFor(t, message)
			}
			switch result := s.run(t, message, first); {
			case result == "silence":
			case result == "" || wire.send(avroFrame(serial, append(welcome, result...))) != nil:
				return
			}
		}
	})
}

func avroWelcomeFor(t *testing.T, message []byte) (welcome, rest []byte) {
	var hello avroHello
	rest, err := avroSplit(message, avroHelloSchema, &hello)
	if err != nil || hello.Protocol == nil || md5.Sum([]byte(*hello.Protocol)) != hello.ClientHash {
		t.Errorf("the handshake is %+v: %v", hello, err)
	}
	return avroEncode(avroWelcomeSchema, avroWelcome{Match: "CLIENT", Protocol: new("{}"), Hash: &[16]byte{9}, Meta: &map[string][]byte{"a": {1}}}), rest
}

func (s *avroServer) run(t *testing.T, message []byte, first bool) string {
	var events []avroEvent
	parameters, named := bytes.CutPrefix(message, []byte("\x00\x16appendBatch"))
	if err := avro.Unmarshal(avroEventsSchema, parameters, &events); err != nil || !named {
		t.Errorf("the call is %.80q: %v", message, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls++; first {
		s.connections++
	}
	result := avroOK
	if s.answer != nil {
		result = s.answer(s.calls, events)
	}
	for _, e := range events {
		if result == avroOK {
			s.bodies = append(s.bodies, string(e.Body))
		}
		if len(e.Headers) != 1 || e.Headers["k"] != "f" {
			t.Errorf("the headers are %q", e.Headers)
		}
	}
	return result
}

func (s *avroServer) received(t *testing.T, want []string, connections int) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if agenttest.SameLines(t, s.bodies, want); connections > 0 && s.connections != connections {
		t.Errorf("%d connections, want %d", s.connections, connections)
	}
}

func TestAvroSinkSendsOnOneConnectionUnlessToldToReset(t *testing.T) {
	t.Parallel()
	lines := []string{"a", "", "\xff\x00", strings.Repeat("long", 200_000)}
	for options, connections := range map[string]int{`compression_type = "none"`: 1, `compression_type = "deflate"; compression_level = 1`: 1, `reset_connection_interval = "1ns"`: 4} {
		server := &avroServer{deflate: strings.Contains(options, "deflate")}
		avroEdge(t, server.start(t), options+"; batch_size = 1", lines...).Once()
		server.received(t, lines, connections)
	}
}

func TestAvroSinkCommitsOnlyOnOK(t *testing.T) {
	t.Parallel()
	answers := []string{avroFailed, avroUnknown, avroError + "\x08oops", "", "silence", "\x00\x00", avroOK}
	server := &avroServer{answer: func(call int, _ []avroEvent) string { return answers[min(call, len(answers))-1] }}
	agent := avroEdge(t, server.start(t), `timeout = "2s"`, "a").Start()
	for _, cause := range []string{"answered FAILED", "answered UNKNOWN", "oops", "ended with no answer", "did not answer within 2s", "its reply is not Flume's"} {
		agent.WaitLog(cause)
	}
	agenttest.Eventually(t, "the event", func() bool {
		server.mu.Lock()
		defer server.mu.Unlock()
		return len(server.bodies) > 0
	})
	agent.Stop()
	server.received(t, []string{"a"}, len(answers))
}

func TestAvroSinkFitsFlumesDefaultTransactionCapacity(t *testing.T) {
	t.Parallel()
	server := &avroServer{answer: func(_ int, events []avroEvent) string {
		if len(events) > 100 {
			return avroFailed
		}
		return avroOK
	}}
	lines := fileSinkLines(0, 1000)
	agenttest.Contains(t, avroEdge(t, server.start(t), "", lines...).Once().Log(), "lower batch_size")
	server.received(t, lines, 2)
}

func TestAvroSinkDeadLettersTheOneEventThatIsTooLarge(t *testing.T) {
	t.Parallel()
	collector, address := avroCollector(t, `max_message_size = "64KiB"`, strings.Replace(avroToFile, "{k}", "", 1))
	agent := collector.Start()
	lines, large := fileSinkLines(0, 99), strings.Repeat("x", 900_000)
	edge := avroEdge(t, address, "dead_letter = channel.dead", slices.Insert(slices.Clone(lines), 70, large)...)
	edge.Append("agent.hcl", `channel "memory" "dead" {}
sink "console" "dead" {
  channel  = channel.dead
  template = "{body} {dead_letter_reason}"
}`)
	agenttest.Contains(t, edge.Run("run", "--once").Output(), large+" ", "max_message_size")
	agent.Stop()
	agenttest.SameLines(t, collector.Lines("out.log"), lines)
}

func TestAvroSinkReconnectsQuietlyAfterARestart(t *testing.T) {
	t.Parallel()
	collector, address := avroCollector(t, "", avroToFile)
	first := collector.Start()
	edge := avroEdge(t, address, "", "1")
	agent := edge.Start()
	collector.WaitLines("out.log", 1)
	first.Stop()
	collector.Start()
	edge.Write("spool/g", "2\n")
	agenttest.SameLines(t, collector.WaitLines("out.log", 2), []string{"f1", "g2"})
	if strings.Contains(agent.Log(), "cannot send") {
		t.Error("a connection that was closed while idle was reported as a failure")
	}
}
