package main_test

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/flumewasm/flumewasm/internal/agenttest"
)

// A limit on the size of files stops a write halfway, as a full disk does.
func TestFileSinkTakesBackAWriteThatFailedHalfway(t *testing.T) {
	t.Parallel()
	f := fileSinkAgent(t, "memory", `path = "out/a.log"; max_backoff = "100ms"`)
	agent := f.Start()
	limitFiles := func(size uint64) {
		if err := unix.Prlimit(agent.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil); err != nil {
			t.Fatal(err)
		}
	}
	limitFiles(10_001)
	lines := fileSinkLines(0, 1000)
	fileSinkSpool(t, f, lines...)
	agent.WaitLog("a.log: file too large")
	limitFiles(unix.RLIM_INFINITY)
	f.WaitLines("out/a.log", len(lines))
	agent.Stop()
	agenttest.SameLines(t, fileSinkBodies(t, f), lines)
}
