package command

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/resource"
)

const (
	readAhead    = 1 << 20  // of standard output; beyond it the program waits
	stopAhead    = 16 << 20 // the same, for a program that has been told to end
	maxStderr    = 64 << 10 // unread; beyond it the oldest is forgotten
	terminalWait = 2 * time.Second
)

// process is one run of a command, in a process group of its own.
type process struct {
	cmd    *exec.Cmd
	pipes  [2]io.ReadCloser
	notify func()
	done   chan struct{} // closed once the output has ended and the program has exited
	closed bool

	mu             sync.Mutex
	room           sync.Cond
	stdout, stderr bytes.Buffer
	forgotten      int64 // bytes of stderr
	ended          bool
	killer         *time.Timer // set by terminate
	killed         bool
}

func start(cmd *exec.Cmd, notify func()) (*process, error) {
	p := &process{cmd: cmd, notify: notify, done: make(chan struct{})}
	p.room.L, cmd.SysProcAttr = &p.mu, attributes()
	var outErr, errErr error
	p.pipes[0], outErr = cmd.StdoutPipe()
	p.pipes[1], errErr = cmd.StderrPipe()
	if err := errors.Join(outErr, errErr); err != nil {
		return nil, err
	}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // Linux signals the program when the thread that started it ends
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			p.supervise()
		}
	}()
	return p, <-started
}

// supervise reaps the program last, which keeps the number of its group from being reused while it may be signalled.
func (p *process) supervise() {
	var readers sync.WaitGroup
	readers.Go(func() { p.pump(p.pipes[0], p.keepOutput) })
	readers.Go(func() { p.pump(p.pipes[1], p.keepStderr) })
	readers.Wait()
	_ = p.cmd.Wait() // ProcessState has the result
	p.mu.Lock()
	if p.ended = true; p.killer != nil {
		p.killer.Stop()
	}
	p.mu.Unlock()
	close(p.done)
	p.notify()
}

func (p *process) pump(pipe io.Reader, keep func([]byte)) {
	chunk := make([]byte, 64<<10)
	for {
		n, err := pipe.Read(chunk)
		if err != nil {
			return
		}
		p.mu.Lock()
		keep(chunk[:n])
		p.mu.Unlock()
	}
}

func (p *process) keepOutput(chunk []byte) {
	p.stdout.Write(chunk)
	p.notify()
	for !p.killed && (p.stdout.Len() >= stopAhead || p.stdout.Len() >= readAhead && p.killer == nil) {
		p.room.Wait()
	}
}

func (p *process) keepStderr(chunk []byte) {
	p.stderr.Write(chunk)
	p.forgotten += int64(len(p.stderr.Next(max(p.stderr.Len()-maxStderr, 0))))
	p.notify()
}

func (p *process) Ready() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stdout.Len() > 0 || p.stderr.Len() > 0 || p.ended
}

func (p *process) Read(_ context.Context, buffer []byte, _ int64) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stdout.Len() == 0 && !p.ended {
		return 0, abi.Again
	}
	p.room.Signal()
	return p.stdout.Read(buffer)
}

func (p *process) Control(_ context.Context, op string, _ abi.Pairs) (result abi.Pairs, err error) {
	if op == "terminate" {
		p.terminate()
		return nil, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case op == "stderr":
		result = result.Add("text", p.stderr.Next(maxStderr)).AddInt("forgotten", p.forgotten)
		p.forgotten = 0
		return result, nil
	case op != "status":
		return nil, resource.Errorf(abi.Invalid, "a process has no operation %q", op)
	case !p.ended:
		return nil, abi.Again
	}
	return result.AddInt("code", int64(p.cmd.ProcessState.ExitCode())).AddString("text", p.cmd.ProcessState.String()), nil
}

// terminate returns when the process has ended. Its output can still be read.
func (p *process) terminate() {
	p.mu.Lock()
	if p.killer == nil && !p.ended {
		p.signal(syscall.SIGTERM)
		p.killer = time.AfterFunc(terminalWait, p.kill)
		p.room.Signal()
	}
	p.mu.Unlock()
	<-p.done
}

// kill also closes the pipes, which a descendant that has left the group may hold open.
func (p *process) kill() {
	p.mu.Lock()
	if p.killed = true; !p.ended {
		p.signal(syscall.SIGKILL)
	}
	p.room.Signal()
	p.mu.Unlock()
	for _, pipe := range p.pipes {
		pipe.Close()
	}
}

func (p *process) signal(signal syscall.Signal) {
	if syscall.Kill(-p.cmd.Process.Pid, signal) != nil || signal == syscall.SIGKILL {
		_ = p.cmd.Process.Signal(signal) // it may have left its group; if it has exited, all is well
	}
}

func (p *process) Close() error {
	p.terminate()
	p.closed = true
	return nil
}
