package file

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/internal/testtool/loopdisk"
)

func TestCrashByRealPowerCut(t *testing.T) {
	disk := loopdisk.New(t, 64<<20)
	config := configIn(disk.Dir, 2)
	config.MaxFileSize, config.CheckpointInterval = 16<<10, 20*time.Millisecond
	w, random, cuts := &workload{model: newModel(workers)}, rand.New(rand.NewPCG(1, 1)), 5
	if os.Getenv("FLUMEWASM_SOAK") != "" {
		cuts = 100
	}
	acked := func() int {
		w.mu.Lock()
		defer w.mu.Unlock()
		return slices.Min(w.model.acked)
	}
	realCuts := 0
	for range cuts {
		c := mustOpen(t, config)
		must(t, w.model.check(c))
		enough, stopped := acked()+1+random.IntN(60), make(chan error, 1)
		go func() { stopped <- w.run(c, random, 1<<30) }()
		eventually(t, "each worker has committed", func() bool { return acked() >= enough })
		unsynced := filepath.Join(disk.Dir, "unsynced")
		must(t, os.WriteFile(unsynced, []byte("must be lost"), 0o600))
		// The cut is no instant, as a real one is: ext4 may report success for a sync that it overtakes.
		// So what is acknowledged or seen from here on is in doubt.
		w.mu.Lock()
		certain, seen := slices.Clone(w.model.acked), len(w.model.seen)
		w.mu.Unlock()
		disk.PowerCut()
		if err := <-stopped; !errors.Is(err, channel.ErrClosed) && c.Stats().Fault != nil {
			t.Fatalf("the workers stopped with %v, and the channel with %v", err, c.Stats().Fault)
		}
		w.model.acked, w.model.seen = certain, w.model.seen[:seen]
		_ = c.Close() // it fails too, if the workers met the dead disk only in reads
		disk.Remount()
		if content, _ := os.ReadFile(unsynced); string(content) != "must be lost" {
			realCuts++
		}
		must(t, os.RemoveAll(unsynced))
	}
	must(t, w.model.check(mustOpen(t, config)))
	if realCuts == 0 {
		t.Fatal("no power cut lost a file that was not synced, so they proved nothing")
	}
}

// fillUp puts numbered events until the channel says that it is full, and returns the next number.
func fillUp(t *testing.T, c *Channel, next, step int) int {
	t.Helper()
	for ; ; next += step {
		if err := tryPut(t, c, numbered(next, next+step)...); err != nil {
			if !errors.Is(err, channel.ErrFull) {
				t.Fatal(err)
			}
			return next
		}
	}
}

func TestRealFullDisk(t *testing.T) {
	t.Parallel()
	for name, maxFileSize := range map[string]int64{"many files": 1 << 20, "one file": DefaultConfig().MaxFileSize} {
		t.Run(name, func(t *testing.T) {
			disk := loopdisk.New(t, 24<<20)
			config := configIn(disk.Dir, 1)
			config.MaxFileSize = maxFileSize
			c := mustOpen(t, config)
			count := fillUp(t, c, 0, 2000)
			disk.Fill()
			count = fillUp(t, c, count, 50)
			wantBodies(t, consume(t, c, 100, 1), numbered(0, 100))

			must(t, c.Close())
			c = mustOpen(t, config)
			wantBodies(t, drain(t, c), numbered(100, count))
			eventually(t, "puts resume", func() bool { return tryPut(t, c, numbered(0, 5000)...) == nil })
			wantBodies(t, drain(t, c), numbered(0, 5000))
			if stats := c.Stats(); count < 100_000 || stats.Fault != nil {
				t.Fatalf("the disk held %d events, and the stats are %+v", count, stats)
			}
		})
	}
}
