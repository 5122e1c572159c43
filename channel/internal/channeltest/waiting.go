package channeltest

import (
	"context"
	"fmt"
	"time"

	"github.com/flumewasm/flumewasm/channel"
)

func fullLeavesTheCommitOpen(f *fixture) {
	f.open(Options{Capacity: 4, TransactionCapacity: 4, KeepAlive: moment})
	f.put("a", "b", "c")
	tx, start := f.begin("d", "e"), time.Now()
	f.wantError("a commit past the capacity", tx.Commit(f.Context()), channel.ErrFull)
	if waited := time.Since(start); waited < moment {
		f.Fatalf("the commit gave up after %v, and the keep-alive is %v", waited, moment)
	}
	taker := f.ch.Begin()
	f.take(taker, 3)
	f.wantError("a commit while a take is open", tx.Commit(f.ended()), channel.ErrFull)
	taker.Rollback()
	abandoned := f.begin("x", "y")
	f.wantError("another commit", abandoned.Commit(f.ended()), channel.ErrFull)
	abandoned.Rollback()
	f.wantQueue("a", "b", "c")
	f.must(tx.Commit(f.Context()))
	f.wantQueue("d", "e")
}

func roomWakesACommit(f *fixture) {
	f.open(Options{Capacity: 2, TransactionCapacity: 2, KeepAlive: forever})
	f.put("a", "b")
	tx := f.begin("c", "d")
	ctx, cancel := context.WithCancel(f.Context())
	defer cancel()
	result := f.waiting(func() error { return tx.Commit(ctx) })
	cancel()
	f.wantError("a cancelled commit", result(), channel.ErrFull)
	result = f.waiting(func() error { return tx.Commit(f.Context()) })
	taker := f.ch.Begin()
	f.take(taker, 2)
	f.must(taker.Commit(f.Context()))
	f.must(result())
	f.wantQueue("c", "d")
}

// takeOne waits for one event, and wants it to have the given body, or none if that is empty.
func takeOne(ctx context.Context, tx channel.Transaction, want string) func() error {
	return func() error {
		b, err := tx.Take(ctx, channel.Limit{Events: 1, Wait: forever})
		if got := append(Bodies(b), "")[0]; err == nil && got != want {
			return fmt.Errorf("took %q, want %q", got, want)
		}
		return err
	}
}

func commitWakesATake(f *fixture) {
	f.open(roomy)
	first, second := f.ch.Begin(), f.ch.Begin()
	result := f.waiting(takeOne(f.Context(), first, "a"))
	f.put("a")
	f.must(result())
	if !f.weak(Duplicates) {
		result = f.waiting(takeOne(f.Context(), second, "a"))
		first.Rollback()
		f.must(result())
	}
}

func waitsEnd(f *fixture) {
	f.open(roomy)
	ctx, cancel := context.WithCancel(f.Context())
	defer cancel()
	result := f.waiting(takeOne(ctx, f.ch.Begin(), ""))
	cancel()
	f.must(result())
	for _, limits := range [][2]time.Duration{{forever, moment}, {moment, forever}} {
		f.open(Options{Capacity: 1, TransactionCapacity: 1, KeepAlive: limits[0]})
		start := time.Now()
		b, err := f.ch.Begin().Take(f.Context(), channel.Limit{Events: 1, Wait: limits[1]})
		if waited := time.Since(start); b != nil || err != nil || waited < moment || waited > forever/2 {
			f.Fatalf("with a keep-alive of %v, a wait of %v took %v and gave %q, %v", limits[0], limits[1], waited, Bodies(b), err)
		}
	}
}

func closeWakesWaiters(f *fixture) {
	f.open(Options{Capacity: 1, TransactionCapacity: 1, KeepAlive: forever})
	f.put("a")
	holder, putter := f.ch.Begin(), f.begin("b")
	f.take(holder, 1)
	results := []func() error{f.waiting(takeOne(f.Context(), f.ch.Begin(), ""))}
	if !f.weak(Unbounded) {
		results = append(results, f.waiting(func() error { return putter.Commit(f.Context()) }))
	}
	f.must(f.ch.Close())
	for _, result := range results {
		f.wantError("a call that waited", result(), channel.ErrClosed)
	}
	f.wantError("a commit", holder.Commit(f.Context()), channel.ErrClosed)
	f.wantError("a put", f.ch.Begin().Put(Batch("c")), channel.ErrClosed)
	holder.Rollback()
	f.must(f.ch.Close())
}
