package main_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/flumewasm/flumewasm/internal/agenttest"
)

// storeFolder sends the lines of spool/ to a sink. Dead letters are printed.
func storeFolder(t *testing.T, interceptors, sink, url, options string) *agenttest.Folder {
	f := agenttest.New(t, netScreen+fmt.Sprintf(`
source "spooldir" "in" {
  spool_dir = "spool"
  channels  = [channel.out]
  %s
}
channel "memory" "out" {}
sink %q "out" {
  channel        = channel.out
  url            = %q
  dead_letter    = channel.c
  batch_interval = "0s"
  retry_wait     = "10ms"
  max_backoff    = "300ms"
  %s
}`, interceptors, sink, url, options))
	f.Mkdir("spool")
	return f
}

func storeSpool(t *testing.T, f *agenttest.Folder, name string, lines ...string) {
	t.Helper()
	f.Write(name, strings.Join(lines, "\n")+"\n")
	if err := os.Rename(f.Path(name), f.Path("spool/"+name)); err != nil {
		t.Fatal(err)
	}
}

// storeServer is one that keeps its data through a restart.
type storeServer interface {
	start()
	stop()
}

// storeOutage stops a server while the agent is sending to it, starts it again, and reads every event back.
// It returns how many were stored twice. The sink should have a small batch_size.
func storeOutage(t *testing.T, f *agenttest.Folder, server storeServer, read func() []string) (duplicates int) {
	t.Helper()
	lines := netNumbered(`é "\ `, 6000)
	storeSpool(t, f, "first", lines[:4000]...)
	agent := f.Start()
	agenttest.Eventually(t, "the first events", func() bool { return len(read()) > 0 })
	server.stop()
	storeSpool(t, f, "second", lines[4000:]...)
	agent.WaitLog("connection refused")
	server.start()
	distinct := func() []string { return slices.Compact(slices.Sorted(slices.Values(read()))) }
	poll := time.NewTicker(500 * time.Millisecond) // reading everything without pause would starve the server
	defer poll.Stop()
	agenttest.Eventually(t, "every event", func() bool {
		<-poll.C
		return len(distinct()) >= len(lines)
	})
	agent.Stop()
	agenttest.SameLines(t, distinct(), slices.Sorted(slices.Values(lines)))
	storeNoDeadLetters(t, agent)
	return len(read()) - len(lines)
}

func storeNoDeadLetters(t *testing.T, agent *agenttest.Process) {
	t.Helper()
	if agent.Output() != "" {
		t.Fatalf("dead letters: %.500s", agent.Output())
	}
}

// storeProgram is a real server, run in a folder of its own.
type storeProgram struct {
	t       *testing.T
	command func() *exec.Cmd
	ready   func() bool

	cmd   *exec.Cmd
	ended chan struct{}
}

func (p *storeProgram) start() {
	p.t.Helper()
	var output strings.Builder
	cmd, ended := p.command(), make(chan struct{})
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setpgid = &output, &output, true
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // it is killed
		close(ended)
	}()
	p.cmd, p.ended = cmd, ended
	p.t.Cleanup(func() {
		if p.stop(); p.t.Failed() {
			p.t.Logf("%s:\n%s", cmd, output.String()[max(0, output.Len()-3000):])
		}
	})
	poll := time.NewTicker(100 * time.Millisecond)
	defer poll.Stop()
	for deadline := time.After(3 * agenttest.Patience); !p.ready(); { // a JVM is slow on a busy machine
		select {
		case <-poll.C:
		case <-ended:
			p.t.Fatal("the server ended as it started")
		case <-deadline:
			p.t.Fatal("the server did not start")
		}
	}
}

// stop is kill -9.
func (p *storeProgram) stop() {
	select {
	case <-p.ended:
	default:
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
		<-p.ended
	}
}

// storeAsk returns the body of a 2xx answer.
func storeAsk(method, url, body string) (string, error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	response, err := (&http.Client{Timeout: agenttest.Patience}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		return "", fmt.Errorf("%s %s: %s: %s", method, url, response.Status, answer)
	}
	return string(answer), err
}

// storeStandIn serves a handler at one address, and drops its connections when it stops.
type storeStandIn struct {
	t       *testing.T
	address string
	handler http.Handler
	server  *http.Server
}

func newStoreStandIn(t *testing.T, handler http.Handler) *storeStandIn {
	s := &storeStandIn{t: t, address: agenttest.FreeAddress(t), handler: handler}
	s.start()
	t.Cleanup(s.stop)
	return s
}

func (s *storeStandIn) start() {
	var listener net.Listener
	agenttest.Eventually(s.t, "the last listener at "+s.address+" to be gone", func() bool {
		listener, _ = net.Listen("tcp", s.address)
		return listener != nil
	})
	server := &http.Server{Handler: s.handler}
	go func() { _ = server.Serve(listener) }()
	s.server = server
}

func (s *storeStandIn) stop() { s.server.Close() }

// storeBody reads a request's body, and undoes gzip.
func storeBody(r *http.Request) (body []byte, err error) {
	var reader io.Reader = r.Body
	switch encoding := r.Header.Get("Content-Encoding"); encoding {
	case "":
	case "gzip":
		if reader, err = gzip.NewReader(reader); err != nil {
			return nil, err
		}
	default:
		return nil, fmt.Errorf("Content-Encoding %q is not supported", encoding)
	}
	return io.ReadAll(reader)
}
