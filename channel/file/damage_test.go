package file

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/channel/file/internal/disk"
	"github.com/flumewasm/flumewasm/channel/file/internal/format"
	"github.com/flumewasm/flumewasm/channel/file/internal/simdisk"
	"github.com/flumewasm/flumewasm/channel/file/internal/store"
)

func observe(config *Config) *observer.ObservedLogs {
	core, logs := observer.New(zap.WarnLevel)
	config.Logger = zap.New(core)
	return logs
}

func TestFlippedByteIsSetAsideLoggedAndCounted(t *testing.T) {
	for _, replay := range []bool{false, true} {
		root := t.TempDir()
		config := configIn(root, 1)
		logs, c := observe(&config), mustOpen(t, config)
		fill(t, c, 0, 30, 10)
		must(t, c.Close())
		path, offset := locate(t, root, "event 000015 .")
		flip(t, path, offset)
		if replay {
			must(t, os.RemoveAll(config.CheckpointDir))
		}
		c = mustOpen(t, config)
		wantBodies(t, drain(t, c), append(numbered(0, 10), numbered(20, 30)...))
		entries := logs.FilterMessage("set aside a damaged record").All()
		if stats := c.Stats(); stats.Damaged != 10 || stats.Taken != 20 || stats.Events != 0 || len(entries) != 1 {
			t.Fatalf("got %+v and logged %v", stats, logs.All())
		}
		fields := entries[0].ContextMap()
		from, size := int(fields["offset"].(int64)), int(fields["bytes"].(int64))
		files := tree(t, root)
		if fields["file"] != path || offset < from || offset >= from+size || files[fields["copy"].(string)] != files[path][from:from+size] {
			t.Fatalf("the byte is at %d of %s, and the log says %v", offset, path, fields)
		}
	}
}

// smallLog has three puts of three events, and a take of the first two events.
func smallLog(t *testing.T, config Config) (d *simdisk.Disk, path string, content []byte) {
	d, path = simdisk.New(1), filepath.Join(config.DataDirs[0], "log-00000001.wal")
	c := openTuned(t, config, quietTuning(d))
	for _, bodies := range [][]string{{"0", "1", "2"}, {"3", "4", "5"}, nil, {"6", "7", "8"}} {
		if bodies == nil {
			consume(t, c, 2, 2)
		} else {
			must(t, tryPut(t, c, bodies...))
		}
	}
	must(t, c.Close())
	content, err := disk.ReadFile(d, path)
	must(t, err)
	return d, path, content
}

func quietTuning(d *simdisk.Disk) tuning {
	tuning := simTuning(d)
	tuning.upkeepEvery, tuning.joinAfter = time.Hour, 0
	return tuning
}

func replaced(t *testing.T, d *simdisk.Disk, path string, content []byte) *simdisk.Disk {
	d = d.PowerCut()
	must(t, disk.Publish(d, path, strings.NewReader(string(content))))
	return d
}

func TestEveryByteFlipped(t *testing.T) {
	t.Parallel()
	for variant := range 3 {
		config := configIn("/c", 1)
		if config.CheckpointOnClose = variant == 0; variant == 2 {
			config.Encryption = keys("a")
		}
		original, path, content := smallLog(t, config)
		for offset := range content {
			if offset < format.FirstRecord && offset%16 != 8 {
				continue // labels are mostly padding
			}
			content[offset] ^= 1 << (offset % 8)
			d := replaced(t, original, path, content)
			content[offset] ^= 1 << (offset % 8)
			// With no checkpoint, the closing record is the one that cannot be told from a torn write.
			noticed := config.CheckpointOnClose || offset < len(content)-format.HeaderSize
			if err := errors.Join(survives(t, config, d.Kill()), repairs(t, config, d, noticed)); err != nil {
				t.Fatalf("variant %d, offset %d: %v", variant, offset, err)
			}
		}
	}
}

// survives checks that damage to one record of smallLog costs no more than that record, and that any loss is counted.
func survives(t *testing.T, config Config, d *simdisk.Disk) error {
	c := openTuned(t, config, quietTuning(d))
	got := strings.Join(drain(t, c), "")
	lost, known := map[string]int64{"2345678": 0, "012345678": 0, "345678": 1, "2678": 3, "2345": 3}[got]
	if stats := c.Stats(); !known || stats.Damaged != lost {
		return fmt.Errorf("got %q with %+v", got, stats)
	}
	return c.Close()
}

func repairs(t *testing.T, config Config, d *simdisk.Disk, noticed bool) error {
	verify := func() *Report {
		report, err := examine(config, quietTuning(d), store.ToRead, nil, (*examination).verify)
		must(t, err)
		return report
	}
	before := verify()
	_, err := repair(config, quietTuning(d), nil)
	must(t, err)
	after := verify()
	must(t, d.Remove(filepath.Join(config.CheckpointDir, "checkpoint")))
	c := openTuned(t, config, quietTuning(d))
	if got := drain(t, c); before.Sound() == noticed || !after.Sound() || int64(len(got)) != before.Events || c.Stats().Damaged != 0 {
		return fmt.Errorf("verify found %+v, and after the repair %+v; then came %q", before, after, got)
	}
	return c.Close()
}

func TestLogCutAtEveryByte(t *testing.T) {
	config := configIn("/c", 1)
	config.CheckpointOnClose = false
	original, path, content := smallLog(t, config)
	var states []string
	for size := format.FirstRecord; size <= len(content); size++ {
		d := replaced(t, original, path, content[:size])
		c := openTuned(t, config, quietTuning(d))
		must(t, errors.Join(tryPut(t, c, "+"), c.Close()))
		c = openTuned(t, config, quietTuning(d))
		states = append(states, strings.Join(drain(t, c), ""))
		must(t, c.Close())
	}
	wantBodies(t, slices.Compact(states), []string{"+", "012+", "012345+", "2345+", "2345678+"})
}

func TestIdleLogVouchesForItsLastCommit(t *testing.T) {
	d, config := simdisk.New(1), configIn("/c", 1)
	c := openTuned(t, config, simTuning(d))
	must(t, tryPut(t, c, "the last commit"))
	eventually(t, "a flipped byte in it counts as damage", func() bool {
		path, cut := "/c/data0/log-00000001.wal", d.PowerCut()
		content, err := disk.ReadFile(cut, path)
		must(t, err)
		content[strings.LastIndex(string(content), "the last commit")]++
		recovered := openTuned(t, config, simTuning(replaced(t, cut, path, content)))
		return len(drain(t, recovered)) == 0 && recovered.Stats().Damaged == 1
	})
}

func TestDamagedCheckpointsLoseAndRepeatNothing(t *testing.T) {
	damage := map[string]func(path string){
		"deleted": func(path string) { must(t, os.Remove(path)) },
		"empty":   func(path string) { edit(t, path, func([]byte) []byte { return nil }) },
		"label":   func(path string) { flip(t, path, 8) },
		"body":    func(path string) { flip(t, path, format.LabelSize+1) },
	}
	for name, spoil := range damage {
		for _, both := range []bool{false, true} {
			config := configIn(t.TempDir(), 2)
			config.UseDualCheckpoints, config.MaxFileSize = true, 4096
			c := mustOpen(t, config)
			fill(t, c, 0, 300, 20)
			consume(t, c, 170, 30)
			must(t, c.Close())
			want := filepath.Join(config.BackupCheckpointDir, "checkpoint")
			if spoil(filepath.Join(config.CheckpointDir, "checkpoint")); both {
				spoil(want)
				want = ""
			}
			report, err := Verify(config, nil)
			if must(t, err); report.Checkpoint != want || report.Sound() != (name == "deleted") {
				t.Fatalf("%s: got %+v", name, report)
			}
			reopened := mustOpen(t, config)
			wantBodies(t, drain(t, reopened), numbered(170, 300))
			if string(reopened.Cursor("source")["last"]) != "event 000299" || reopened.Stats().ID != c.Stats().ID {
				t.Fatalf("%s: got %q and %+v", name, reopened.Cursor("source"), reopened.Stats())
			}
		}
	}
}

func TestFailedSyncStopsTheChannel(t *testing.T) {
	for _, cause := range []error{syscall.EIO, syscall.ENOSPC} {
		d, config := simdisk.New(1), configIn("/c", 2)
		var failing atomic.Bool
		var changesAfter atomic.Int64
		changesAfter.Store(-1 << 40)
		d.Before = func(op simdisk.Op, _ string) error {
			if op != simdisk.Read {
				changesAfter.Add(1)
			}
			if op == simdisk.Sync && failing.CompareAndSwap(true, false) {
				changesAfter.Store(0)
				return cause
			}
			return nil
		}
		c := openTuned(t, config, quietTuning(d))
		fill(t, c, 0, 3, 3)
		taker := c.Begin()
		_, err := taker.Take(t.Context(), channel.Limit{Events: 1})
		must(t, err)
		failing.Store(true)
		wantError(t, tryPut(t, c, "in doubt"), channel.ErrClosed, "cannot sync", "log-00000001.wal", cause.Error(), "restart")
		wantError(t, taker.Commit(t.Context()), channel.ErrClosed)
		wantError(t, tryPut(t, c, "refused"), channel.ErrClosed)
		wantError(t, c.Stats().Fault, nil, cause.Error())
		if must(t, c.Close()); changesAfter.Load() != 0 {
			t.Fatalf("%d changes to the disk after the fault", changesAfter.Load())
		}
		// The page cache still shows the commit, so a restart takes it in and must make it durable.
		restarted := d.Kill()
		fill(t, openTuned(t, config, quietTuning(restarted)), 3, 4, 1)
		wantBodies(t, drain(t, openTuned(t, config, quietTuning(restarted.PowerCut()))), slices.Concat(numbered(0, 3), []string{"in doubt"}, numbered(3, 4)))
	}
}

func TestReadErrorIsNeitherDamageNorTheEndOfTheLog(t *testing.T) {
	config := configIn("/c", 1)
	config.CheckpointOnClose = false
	original, _, _ := smallLog(t, config)
	for failAt, failed := int64(1), true; failed; failAt++ {
		d := original.PowerCut()
		var reads atomic.Int64
		d.Before = func(op simdisk.Op, _ string) error {
			if op == simdisk.Read && reads.Add(1) == failAt {
				return syscall.EIO
			}
			return nil
		}
		c, err := open(config, quietTuning(d))
		if err != nil {
			c = openTuned(t, config, quietTuning(d))
		}
		_, _ = peek(c)
		failed = reads.Swap(failAt) >= failAt
		if got := strings.Join(drain(t, c), ""); got != "2345678" || c.Stats().Damaged != 0 {
			t.Fatalf("after read %d failed: got %q with %+v", failAt, got, c.Stats())
		}
		must(t, c.Close())
	}
}
