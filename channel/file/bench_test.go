package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/channel/file/internal/disk"
	"github.com/flumewasm/flumewasm/channel/file/internal/format"
	"github.com/flumewasm/flumewasm/channel/internal/channeltest"
)

const eventSize = 200

func benchBatch(events int) *abi.Batch {
	return channeltest.Batch(slices.Repeat([]string{strings.Repeat("x", eventSize)}, events)...)
}

// inTempDir runs one measurement. The directory goes at once, so that the next finds the disk as this one did.
func inTempDir(b *testing.B, measure func(root string) time.Duration) time.Duration {
	root := b.TempDir()
	defer os.RemoveAll(root)
	return measure(root)
}

func benchConfig(root string) Config {
	config := configIn(root, 1)
	config.KeepAlive, config.Capacity = time.Minute, 1<<30
	return config
}

func unchanged(*Config) {}

func produce(c *Channel, batch *abi.Batch, commits int) error {
	for range commits {
		tx := c.Begin()
		if err := errors.Join(tx.Put(batch), tx.Commit(context.Background())); err != nil {
			return err
		}
	}
	return nil
}

// flow times producers, and a consumer that commits batches of the same size if there is one.
func flow(b *testing.B, change func(*Config), producers, events, commits int, consumer bool) time.Duration {
	return inTempDir(b, func(root string) time.Duration {
		config := benchConfig(root)
		change(&config)
		c, batch := mustOpen(b, config), benchBatch(events)
		group, ctx := errgroup.WithContext(b.Context())
		start := time.Now()
		for range producers {
			group.Go(func() error { return produce(c, batch, commits/producers) })
		}
		for left := events * commits; consumer && left > 0 && ctx.Err() == nil; {
			tx := c.Begin()
			taken, err := tx.Take(ctx, channel.Limit{Events: events, Wait: time.Minute})
			if must(b, errors.Join(err, tx.Commit(ctx))); taken != nil {
				left -= taken.Len()
			}
		}
		must(b, group.Wait())
		elapsed := time.Since(start)
		must(b, c.Close())
		return elapsed
	})
}

// bare times appending and syncing writes of the given sizes, over and over.
func bare(b *testing.B, commits int, sizes ...int) time.Duration {
	return inTempDir(b, func(root string) time.Duration {
		f, err := disk.OS{}.Open(filepath.Join(root, "bare"), disk.Create)
		must(b, err)
		defer f.Close()
		data, offset, start := benchBatch(slices.Max(sizes)/eventSize+1).Data, int64(0), time.Now()
		for range commits {
			for _, size := range sizes {
				_, err := f.WriteAt(data[:size], offset)
				must(b, errors.Join(err, f.Sync()))
				offset += int64(size)
			}
		}
		return time.Since(start)
	})
}

func commitsOf(events int) int { return min(2000, 1_000_000/events) }

// BenchmarkAgainstBareSync has a producer and a consumer. x_bare is its speed over that of a loop that makes and syncs
// the same writes (goal: 0.7), and x_bare_puts over that of a loop that leaves out the takes.
func BenchmarkAgainstBareSync(b *testing.B) {
	for _, events := range []int{1, 100, 1000, 10_000} {
		b.Run(fmt.Sprint("batch=", events), func(b *testing.B) {
			commits, putSize, takeSize := commitsOf(events), format.HeaderSize+int(format.Store(benchBatch(events)).Size(false)), format.HeaderSize+6
			var ours, same, puts time.Duration
			for b.Loop() {
				same += bare(b, commits, putSize, takeSize)
				ours += flow(b, unchanged, 1, events, commits, true)
				puts += bare(b, commits, putSize)
			}
			b.ReportMetric(float64(b.N*commits*events)/ours.Seconds(), "events/s")
			b.ReportMetric(same.Seconds()/ours.Seconds(), "x_bare")
			b.ReportMetric(puts.Seconds()/ours.Seconds(), "x_bare_puts")
		})
	}
}

// BenchmarkSixteenProducers commits single events. x_one is the speed over that of one producer (goal: 6).
func BenchmarkSixteenProducers(b *testing.B) {
	const commits = 16 * 250
	var one, sixteen time.Duration
	syncs := 0
	countSyncs := func(c *Config) { c.OnSync = func(time.Duration) { syncs++ } }
	for b.Loop() {
		one += flow(b, unchanged, 1, 1, commits, false)
		sixteen += flow(b, countSyncs, 16, 1, commits, false)
	}
	b.ReportMetric(float64(b.N*commits)/sixteen.Seconds(), "events/s")
	b.ReportMetric(one.Seconds()/sixteen.Seconds(), "x_one")
	b.ReportMetric(float64(b.N*commits)/float64(syncs), "commits/sync")
}

// BenchmarkEncryption reports the speed over that of a plain channel (goal: 0.8, which is 25% more time).
func BenchmarkEncryption(b *testing.B) {
	for _, events := range []int{1, 100, 1000, 10_000} {
		b.Run(fmt.Sprint("batch=", events), func(b *testing.B) {
			var plain, encrypted time.Duration
			for b.Loop() {
				plain += flow(b, unchanged, 1, events, commitsOf(events), true)
				encrypted += flow(b, func(c *Config) { c.Encryption = keys("a") }, 1, events, commitsOf(events), true)
			}
			b.ReportMetric(plain.Seconds()/encrypted.Seconds(), "x_plain")
		})
	}
}

// BenchmarkRestart times Open and the first take, with 2,000,000 events queued and no checkpoint, so that all is replayed.
func BenchmarkRestart(b *testing.B) {
	const queued = 2_000_000
	for _, events := range []int{10, 1000} {
		b.Run(fmt.Sprint("batch=", events), func(b *testing.B) {
			config := benchConfig(b.TempDir())
			c, batch := mustOpen(b, config), benchBatch(events)
			var group errgroup.Group
			for range 100 {
				group.Go(func() error { return produce(c, batch, queued/events/100) })
			}
			must(b, errors.Join(group.Wait(), c.Close()))
			for b.Loop() {
				must(b, os.RemoveAll(config.CheckpointDir))
				before, start := heapInUse(), time.Now()
				c = mustOpen(b, config)
				if first, err := c.Begin().Take(b.Context(), channel.Limit{Events: 1}); first == nil || c.Stats().Events != queued {
					b.Fatal(err, c.Stats())
				}
				b.ReportMetric(time.Since(start).Seconds(), "s_to_first_event")
				b.ReportMetric(float64(heapInUse()-before)/1e6, "heap_MB")
				must(b, c.Close())
			}
		})
	}
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
