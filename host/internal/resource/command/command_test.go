package command

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/resource"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var withShell = abi.Pairs(nil).AddString("shell", "/bin/sh -c")

type run struct {
	*process
	t      *testing.T
	opener resource.Opener
	woken  chan struct{}
}

func launch(t *testing.T, dir, line string, settings abi.Pairs) *run {
	t.Helper()
	t.Parallel()
	grant, err := newCommand(&resource.Environment{Dir: dir}, resource.Request{Value: line, Settings: settings})
	if err != nil {
		t.Fatal(err)
	}
	r := &run{t: t, woken: make(chan struct{}, 1)}
	r.opener = grant.Attach(func() {
		select {
		case r.woken <- struct{}{}:
		default:
		}
	}).(resource.Opener)
	opened, err := r.opener.Open(t.Context(), abi.Pairs(nil).AddString("command", "echo the guest's"))
	if err != nil {
		t.Fatal(err)
	}
	r.process = opened.(*process)
	t.Cleanup(func() { r.Close() })
	return r
}

// output reads to the end, or with an ending until the text has it.
func (r *run) output(ending string) string {
	var text strings.Builder
	for buffer := make([]byte, 64<<10); ending == "" || !strings.HasSuffix(text.String(), ending); {
		n, err := r.Read(r.t.Context(), buffer, -1)
		if text.Write(buffer[:n]); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			r.await()
		}
	}
	return text.String()
}

func (r *run) await() {
	select {
	case <-r.woken:
	case <-time.After(time.Minute):
		r.t.Fatal("the process has stalled")
	}
}

func (r *run) control(op string) abi.Pairs {
	result, err := r.Control(r.t.Context(), op, nil)
	if err != nil {
		r.t.Fatal(err)
	}
	return result
}

func TestWords(t *testing.T) {
	for c, want := range map[[2]string][]string{
		{`tail -F "my app.log" $HOME *`}: {"tail", "-F", "my app.log", "$HOME", "*"},
		{"cut -d '|' \\\r\n -f 1\r\n"}:   {"cut", "-d", "|", "-f", "1"},
		{`sh -c "a | b"`}:                {"sh", "-c", "a | b"},
		{"a | b", "/bin/bash -e -c"}:     {"/bin/bash", "-e", "-c", "a | b"},
		{"a | b", "sh"}:                  {"sh", "-c", "a | b"},
	} {
		if got, err := commandWords(c[0], c[1]); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gives %q, %v", c, got, err)
		}
	}
	for line, want := range map[string]string{"a | b": "only a shell understands |", " ": "empty", `echo "a`: "Unterminated"} {
		if _, err := commandWords(line, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", line, err, want)
		}
	}
}

func TestCheckNamesAMissingProgram(t *testing.T) {
	grant, _ := newCommand(&resource.Environment{Dir: t.TempDir()}, resource.Request{Value: "./absent"})
	if err := grant.Check(); err == nil || !strings.Contains(err.Error(), "absent: no such file") {
		t.Fatal(err)
	}
}

func TestOutputErrorsAndStatus(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "file"), []byte("here "), 0o600); err != nil {
		t.Fatal(err)
	}
	settings := slices.Clip(withShell).Add("environment", abi.Pairs(nil).AddString("WORD", "a $b"))
	r := launch(t, dir, `cat file -; echo "$WORD"; head -c 100000 /dev/zero >&2; printf oops >&2; exit 3`, settings)
	if got := r.output(""); got != "here a $b\n" {
		t.Errorf("output %q", got)
	}
	if got := r.control("stderr"); !strings.HasSuffix(got.Text("text"), "oops") || got.Int("forgotten") != 100004-maxStderr {
		t.Errorf("forgot %d bytes of standard error", got.Int("forgotten"))
	}
	if got := r.control("status"); got.Int("code") != 3 {
		t.Errorf("status %q", got)
	}
	if _, err := r.opener.Open(t.Context(), nil); !errors.Is(err, abi.Exists) {
		t.Errorf("a second run gives %v", err)
	}
}

func TestAProgramWaitsForItsReader(t *testing.T) {
	r := launch(t, t.TempDir(), "head -c 30000000 /dev/zero", nil)
	for held := 0; held < readAhead; {
		r.await()
		r.mu.Lock()
		held = r.stdout.Len()
		r.mu.Unlock()
	}
	if _, err := r.Control(t.Context(), "status", nil); !errors.Is(err, abi.Again) {
		t.Errorf("status gives %v", err)
	}
	if got := len(r.output("")); got != 30_000_000 || r.stdout.Cap() > 8*readAhead {
		t.Errorf("%d bytes came through a buffer of %d", got, r.stdout.Cap())
	}
}

func TestTerminateReachesChildrenAndKeepsTheirLastWords(t *testing.T) {
	r := launch(t, t.TempDir(), `sh -c 'trap "echo bye; exit" TERM; echo up; while :; do sleep 0.1; done' | (trap '' TERM; cat)`, withShell)
	r.output("up\n")
	r.control("terminate")
	if got := r.output(""); got != "bye\n" {
		t.Errorf("output %q", got)
	}
}

func TestAProgramThatIgnoresTerminateIsKilled(t *testing.T) {
	r := launch(t, t.TempDir(), `trap '' TERM; echo up; sleep 60`, withShell)
	r.output("up\n")
	r.control("terminate")
	if got := r.control("status"); got.Text("text") != "signal: killed" || got.Int("code") != -1 {
		t.Errorf("status %q", got)
	}
}
