package file

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/flumewasm/flumewasm/channel/file/internal/format"
	"github.com/flumewasm/flumewasm/channel/file/internal/simdisk"
	"github.com/flumewasm/flumewasm/channel/file/internal/store"
)

func simTuning(d *simdisk.Disk) tuning {
	return tuning{files: d, joinAfter: 2, cacheBytes: 2000, minReserve: 8 << 10, upkeepEvery: time.Millisecond}
}

// simulation is several lives of one channel. Before each change to the disk it takes an image of a power cut,
// and later recovers from each image and checks the outcome. Each life starts from an image of the one before,
// or from a killed process, so power also fails during recovery.
type simulation struct {
	workload
	random *rand.Rand
	config Config
	disk   *simdisk.Disk

	failures bool                                  // whether an operation fails in some lives
	skipSync func(op simdisk.Op, path string) bool // a fault that the simulation must catch

	images           []image
	points, recovery int
}

type image struct {
	disk  *simdisk.Disk
	model *model
	when  string
}

func newSimulation(seed uint64) *simulation {
	random := rand.New(rand.NewPCG(seed, 1))
	config := configIn("/channel", 1+random.IntN(3))
	config.MaxFileSize, config.Capacity, config.TransactionCapacity = 1500+random.Int64N(3000), 40, 40
	config.UseDualCheckpoints, config.CheckpointOnClose = random.IntN(2) == 0, random.IntN(2) == 0
	config.CheckpointInterval = []time.Duration{time.Millisecond, time.Hour}[random.IntN(2)]
	return &simulation{workload: workload{model: newModel(workers)}, random: random, config: config, disk: simdisk.New(seed)}
}

func (s *simulation) run() error {
	for life := range 4 {
		if s.random.IntN(3) == 0 {
			s.config.Encryption = keys(string(rune('a'+life)), "a", "b", "c")
		}
		if life > 0 && s.random.IntN(6) == 0 {
			s.config.DataDirs = append(s.config.DataDirs, fmt.Sprint("/added", life))
		}
		if err := s.live(); err != nil {
			return fmt.Errorf("life %d: %w", life, err)
		}
	}
	return nil
}

func (s *simulation) live() error {
	failAt, ops := -1, 0
	if s.failures && s.random.IntN(4) > 0 {
		failAt = s.random.IntN(250)
	}
	failure := []error{syscall.EIO, syscall.ENOSPC}[s.random.IntN(2)]
	killAt := s.random.IntN(200)
	var killed *image
	s.images = nil
	s.disk.Before = func(op simdisk.Op, path string) error {
		runtime.Gosched()
		s.mu.Lock()
		defer s.mu.Unlock()
		if op != simdisk.Read {
			s.images = append(s.images, image{s.disk.PowerCut(), s.model.snapshot(), fmt.Sprint("before ", op, " ", path)})
		}
		if ops++; ops == killAt {
			killed = &image{s.disk.Kill(), s.model.snapshot(), "killed"}
		}
		switch {
		case ops == failAt:
			return failure
		case s.skipSync != nil && s.skipSync(op, path):
			return simdisk.Skip
		}
		return nil
	}
	if err := s.work(); err != nil && (failAt < 0 || ops < failAt || errors.Is(err, errWrongState)) {
		return err
	}
	next := image{s.disk.Kill(), s.model, "after closing"}
	s.images = append(s.images, image{s.disk.PowerCut(), s.model.snapshot(), next.when})
	if choice := s.random.IntN(3); choice == 0 && killed != nil {
		next = *killed
	} else if choice == 1 {
		picked := s.images[s.random.IntN(len(s.images))]
		next = image{picked.disk.Kill(), picked.model.snapshot(), picked.when}
	}
	for _, image := range s.images {
		if err := s.checkImage(image); err != nil {
			return fmt.Errorf("power cut %s: %w", image.when, err)
		}
	}
	s.disk, s.model = next.disk, next.model
	return nil
}

var errWrongState = errors.New("recovered the wrong state")

func (s *simulation) work() error {
	c, err := open(s.config, simTuning(s.disk))
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.recovery += len(s.images)
	before := s.model.snapshot()
	s.mu.Unlock()
	// What a recovered channel shows counts as acknowledged from here on.
	if err := before.settle(c); err != nil {
		return errors.Join(errWrongState, err, c.Close())
	}
	s.mu.Lock()
	s.model = before
	s.mu.Unlock()
	return errors.Join(s.workload.run(c, s.random, 12), c.Close())
}

func (s *simulation) checkImage(image image) error {
	s.points++
	config, tuning := s.config, simTuning(image.disk)
	config.CheckpointOnClose, config.CheckpointInterval, tuning.upkeepEvery = false, time.Hour, time.Hour
	if s.random.IntN(3) == 0 {
		_ = image.disk.Remove(filepath.Join(config.CheckpointDir, "checkpoint"))
	}
	c, err := open(config, tuning)
	if err != nil {
		return err
	}
	if err := errors.Join(image.model.check(c), c.Close()); err != nil || s.random.IntN(8) > 0 {
		return err
	}
	report, err := examine(config, tuning, store.ToRead, nil, (*examination).verify)
	if err == nil && (!report.Sound() || len(report.Tails) > 0) {
		return fmt.Errorf("after recovery, verify found %+v", report)
	}
	return err
}

// simulate runs seeds until it has checked enough crash points. With a duration in FLUMEWASM_SOAK, it runs new seeds for that long.
func simulate(t *testing.T, wanted int, failures bool) {
	var seed uint64
	end := time.Now()
	if soak := os.Getenv("FLUMEWASM_SOAK"); soak != "" {
		length, err := time.ParseDuration(soak)
		must(t, err)
		seed, end = rand.Uint64N(1<<40), end.Add(length)
	}
	t.Parallel()
	points, recovery := 0, 0
	for last := seed + uint64(wanted/100); points < wanted && seed < last || time.Now().Before(end); seed++ {
		s := newSimulation(seed)
		s.failures = failures
		if err := s.run(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		points, recovery = points+s.points, recovery+s.recovery
	}
	if t.Logf("%d crash points, %d of them during recovery", points, recovery); points < wanted || recovery < wanted/20 {
		t.Fatalf("want at least %d and %d", wanted, wanted/20)
	}
}

func TestCrashAtEveryOperation(t *testing.T) { simulate(t, 10_000, false) }

func TestCrashAfterFailedOperations(t *testing.T) { simulate(t, 5_000, true) }

// Each fault below must make the simulation fail, or it proves nothing about the code that prevents that fault.
func TestSimulationCatches(t *testing.T) {
	skipping := func(skipped simdisk.Op, part string) func(*simulation) {
		return func(s *simulation) {
			s.skipSync = func(op simdisk.Op, path string) bool { return op == skipped && strings.Contains(path, part) }
		}
	}
	for name, sabotage := range map[string]func(*simulation){
		"no sync of commits": func(s *simulation) {
			labelled := map[string]bool{}
			s.skipSync = func(op simdisk.Op, path string) (skip bool) {
				if op == simdisk.Sync && strings.HasSuffix(path, ".wal") {
					skip, labelled[path] = labelled[path], true
				}
				return skip
			}
		},
		"no sync of the manifest":                  skipping(simdisk.Sync, "manifest"),
		"no sync of a data directory":              skipping(simdisk.SyncDir, "data"),
		"a checkpoint without its takes in flight": func(s *simulation) { s.midTake = checkpointWithoutTakes },
		"a summary without its commits in flight":  func(s *simulation) { s.midTake = summaryWithoutPending },
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(50) {
				s := newSimulation(seed)
				s.config.CheckpointInterval = time.Hour
				sabotage(s)
				if err := s.run(); err != nil {
					t.Logf("seed %d: %v", seed, err)
					if !strings.Contains(err.Error(), "power cut") {
						t.Fatal("that is not the check of a recovered channel")
					}
					return
				}
			}
			t.Fatal("the simulation noticed nothing")
		})
	}
}

func checkpointWithoutTakes(c *Channel) {
	c.reading.Lock() // one at a time
	defer c.reading.Unlock()
	c.mu.Lock()
	checkpoint, whole, hidden := c.state.Checkpoint(), c.state.Queue, slices.Clone(c.hidden)
	checkpoint.Runs = nil
	for run, ok := whole.First(0, hidden); ok; run, ok = whole.First(run.To, hidden) {
		checkpoint.Runs = append(checkpoint.Runs, run)
	}
	c.mu.Unlock()
	_ = c.store.WriteCheckpoint(checkpoint)
}

func summaryWithoutPending(c *Channel) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.newRecord(format.Summary, format.Changes{}, nil)
	r.refresh = func() format.Changes {
		return format.Changes{Consumed: c.state.Queue.Gone(c.state.Next), Cursors: c.state.Cursors.List()}
	}
	_ = c.commit(context.Background(), r)
}
