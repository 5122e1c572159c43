package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flumewasm/flumewasm/internal/agenttest"
	"github.com/flumewasm/flumewasm/internal/testtool"
)

// steadyLogger writes numbered lines to logs/app.log until it is stopped.
type steadyLogger struct {
	t      *testing.T
	folder *agenttest.Folder
	stop   func()

	mu    sync.Mutex
	file  *os.File
	lines []string
}

func startSteadyLogger(t *testing.T, f *agenttest.Folder) *steadyLogger {
	l := &steadyLogger{t: t, folder: f}
	l.reopen()
	stopping, stopped := make(chan struct{}), make(chan struct{})
	l.stop = sync.OnceFunc(func() {
		close(stopping)
		<-stopped
		l.file.Close()
	})
	t.Cleanup(l.stop)
	go func() {
		defer close(stopped)
		for ticks := time.Tick(2 * time.Millisecond); ; {
			select {
			case <-ticks:
				l.write()
			case <-stopping:
				return
			}
		}
	}()
	return l
}

func (l *steadyLogger) write() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for range 5 {
		line := fmt.Sprintf("%08d GET /index.html 200", len(l.lines))
		if _, err := l.file.WriteString(line + "\n"); err != nil {
			l.t.Error(err)
		}
		l.lines = append(l.lines, line)
	}
}

func (l *steadyLogger) reopen() {
	file, err := os.OpenFile(l.folder.Path("logs/app.log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		l.t.Fatal(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.file.Close()
	l.file = file
}

// awaitMore waits until some more lines have been written.
func (l *steadyLogger) awaitMore() {
	count := func() int {
		l.mu.Lock()
		defer l.mu.Unlock()
		return len(l.lines)
	}
	before := count()
	agenttest.Eventually(l.t, "the logger to write", func() bool { return count() > before+100 })
}

// logrotate returns a function that rotates logs/app.log once.
func (l *steadyLogger) logrotate(directives string) func() {
	program := testtool.Need(l.t, "logrotate")
	l.folder.Write("logrotate.conf", fmt.Sprintf("%q {\nrotate 50\n%s\n}\n", l.folder.Path("logs/app.log"), strings.ReplaceAll(directives, " ", "\n")))
	return func() {
		l.awaitMore()
		cmd := exec.Command(program, "--force", "--state", l.folder.Path("logrotate.state"), l.folder.Path("logrotate.conf"))
		if output, err := cmd.CombinedOutput(); err != nil {
			l.t.Fatalf("logrotate: %v\n%s", err, output)
		}
		if strings.HasPrefix(directives, "create") {
			l.awaitMore() // in the renamed file
			l.reopen()
		}
	}
}

// kept returns the lines that rotation has left on disk.
func (l *steadyLogger) kept() []string {
	cmd := exec.Command(testtool.Need(l.t, "gzip"), append([]string{"-cdf"}, l.folder.Glob("logs/*")...)...)
	cmd.Dir = l.folder.Dir
	text, err := cmd.Output()
	if err != nil {
		l.t.Fatal(err)
	}
	return slices.Sorted(slices.Values(strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")))
}

func TestTaildirUnderLogrotate(t *testing.T) {
	t.Parallel()
	for _, directives := range []string{"create", "create compress delaycompress", "copytruncate", "copytruncate compress"} {
		t.Run(directives, func(t *testing.T) {
			t.Parallel()
			f := tailing(t, "", "")
			logger := startSteadyLogger(t, f)
			rotate := logger.logrotate(directives)
			agent := f.Start()
			for range 4 {
				rotate()
			}
			agent.Stop()
			rotate()
			rotate()
			agent = f.Start()
			rotate()
			agent.Kill()
			rotate()
			logger.stop()
			f.Once()

			got := f.Lines("out.txt")
			if strings.HasPrefix(directives, "create") {
				agenttest.SameLines(t, got, logger.lines)
				return
			}
			// Of the lines that truncation has destroyed, the agent may have read some in time.
			slices.Sort(got)
			want := logger.kept()
			for _, line := range logger.lines {
				if _, read := slices.BinarySearch(got, line); read {
					want = append(want, line)
				}
			}
			slices.Sort(want)
			agenttest.SameLines(t, got, slices.Compact(want))
		})
	}
}

func TestTaildirIsExactlyOnceUnderKills(t *testing.T) {
	t.Parallel()
	f := tailing(t, "batch_size = 20", "")
	backlog, text := readingLines("backlog", 20000)
	f.Write("logs/app.log", text)
	logger := startSteadyLogger(t, f)
	for round := range 8 {
		before := len(f.Lines("out.txt"))
		agent := f.Start()
		f.WaitLines("out.txt", before+1+100*round)
		if round%2 == 1 {
			if err := os.Rename(f.Path("logs/app.log"), f.Path(fmt.Sprint("logs/app.log-", round))); err != nil {
				t.Fatal(err)
			}
			logger.reopen()
		}
		agent.Kill()
	}
	logger.stop()
	f.Once()
	agenttest.SameLines(t, f.Lines("out.txt"), append(backlog, logger.lines...))
}
