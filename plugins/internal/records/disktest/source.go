package disktest

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

// Source is a running source, with what its tests have in common.
type Source struct {
	*sdktest.Runner
	t       testing.TB
	disk    *Disk
	checked int // events
}

// Start runs a registered source.
func (d *Disk) Start(t testing.TB, name string, options sdktest.Options) *Source {
	t.Helper()
	return &Source{Runner: sdktest.NewSource(t, name, options), t: t, disk: d}
}

// Pass lets the source work while the clock of testing/synctest moves on, or until it is done.
func (s *Source) Pass(d time.Duration) {
	s.t.Helper()
	for end, pause := time.Now().Add(d), time.Millisecond; time.Now().Before(end); time.Sleep(pause) {
		commits := s.Commits
		if _, err := s.Step(); err != nil {
			s.t.Fatalf("the source failed: %v", err)
		}
		if s.Done {
			return
		}
		if pause = min(2*pause, 20*time.Millisecond); s.Commits > commits {
			pause = time.Microsecond
		}
	}
}

// Gives lets time pass, and fails the test unless the events since its last call have just these bodies. It returns them.
func (s *Source) Gives(within time.Duration, want ...string) []sdktest.Event {
	s.t.Helper()
	s.Pass(within)
	events := s.Events[s.checked:]
	s.checked = len(s.Events)
	if got := sdktest.Bodies(events); !slices.Equal(got, want) {
		i := 0
		for i < min(len(got), len(want)) && got[i] == want[i] {
			i++
		}
		s.t.Fatalf("got %d events, want %d; from number %d on\n got %.60q\nwant %.60q\nlog: %q",
			len(got), len(want), i, got[i:min(i+8, len(got))], want[i:min(i+8, len(want))], s.Logs)
	}
	return events
}

// Logged fails the test unless there is one message for each of parts, in order, and no other. It then forgets them.
func (s *Source) Logged(parts ...string) {
	s.t.Helper()
	if !slices.EqualFunc(s.Logs, parts, strings.Contains) {
		s.t.Fatalf("the log is %q, want %q", s.Logs, parts)
	}
	s.Logs = nil
}

// Crash ends the source without a stop, runs meanwhile while it has no file open, and starts it again.
func (s *Source) Crash(meanwhile func()) {
	s.t.Helper()
	s.disk.Meanwhile = func() {
		s.disk.Meanwhile = nil
		meanwhile()
	}
	s.Restart()
}
