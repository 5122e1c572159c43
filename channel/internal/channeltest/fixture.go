package channeltest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
)

const (
	forever = 2 * time.Minute       // for what must happen, however busy the machine
	moment  = 20 * time.Millisecond // for what must not
)

var roomy = Options{Capacity: 1000, TransactionCapacity: 100, KeepAlive: forever}

// Batch returns a batch that is fit for Put, of events with these bodies.
func Batch(bodies ...string) *abi.Batch {
	var b abi.Batch
	for _, body := range bodies {
		b.Add([]byte(body))
	}
	return abi.Compact(&b)
}

// Bodies returns the bodies of b, which may be nil.
func Bodies(b *abi.Batch) (bodies []string) {
	for i := 0; b != nil && i < b.Len(); i++ {
		bodies = append(bodies, string(b.Body(i)))
	}
	return bodies
}

func numbered(from, to int) (bodies []string) {
	for i := from; i < to; i++ {
		bodies = append(bodies, fmt.Sprintf("event %04d", i))
	}
	return bodies
}

type fixture struct {
	*testing.T
	subject Subject
	ch      channel.Channel
}

func (f *fixture) weak(w Weakness) bool { return f.subject.Weaknesses&w != 0 }

func (f *fixture) open(options Options) { f.adopt(f.subject.Open(f.T, options)) }

func (f *fixture) adopt(ch channel.Channel) {
	f.ch = ch
	f.Cleanup(func() { f.must(ch.Close()) })
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) wantError(what string, err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("%s: got the error %v, want %v", what, err, want)
	}
}

func (f *fixture) ended() context.Context {
	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	return ctx
}

func (f *fixture) begin(bodies ...string) channel.Transaction {
	f.Helper()
	tx := f.ch.Begin()
	f.must(tx.Put(Batch(bodies...)))
	return tx
}

func (f *fixture) put(bodies ...string) {
	f.Helper()
	f.must(f.begin(bodies...).Commit(f.Context()))
}

// next returns a batch of events that have been committed.
func (f *fixture) next(tx channel.Transaction, limit channel.Limit) *abi.Batch {
	f.Helper()
	for deadline := time.Now().Add(forever); ; {
		if f.weak(Delayed) {
			limit.Wait = time.Second
		}
		b, err := tx.Take(f.Context(), limit)
		f.must(err)
		if b == nil && f.weak(Delayed) && time.Now().Before(deadline) {
			continue
		}
		if b == nil || b.Len() == 0 || b.Len() > limit.Events {
			f.Fatalf("a take of up to %d events gave %q", limit.Events, Bodies(b))
		}
		return b
	}
}

func (f *fixture) take(tx channel.Transaction, n int) (bodies []string) {
	f.Helper()
	for len(bodies) < n {
		bodies = append(bodies, Bodies(f.next(tx, channel.Limit{Events: n - len(bodies)}))...)
	}
	return bodies
}

// wantQueue takes and commits want, which must be all that is on offer.
func (f *fixture) wantQueue(want ...string) {
	f.Helper()
	var got []string
	for len(got) < len(want) {
		tx := f.ch.Begin()
		for _, body := range Bodies(f.next(tx, channel.Limit{Events: len(want) - len(got)})) {
			if !f.weak(Duplicates) || slices.Contains(want, body) && !slices.Contains(got, body) {
				got = append(got, body)
			}
		}
		f.must(tx.Commit(f.Context()))
	}
	if f.weak(Unordered) {
		got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	}
	if !slices.Equal(got, want) {
		f.Fatalf("got %.80q, want %.80q", got, want)
	}
	if !f.weak(Duplicates) {
		f.wantNothing()
	}
}

func (f *fixture) wantNothing() {
	f.Helper()
	tx, limit := f.ch.Begin(), channel.Limit{Events: 1}
	defer tx.Rollback()
	if f.weak(Delayed) {
		limit.Wait = 10 * moment
	}
	if b, err := tx.Take(f.Context(), limit); b != nil || err != nil {
		f.Fatalf("took %.80q with the error %v, want nothing", Bodies(b), err)
	}
}

// waiting starts work, checks that it does not return at once, and returns a function that gets its result.
func (f *fixture) waiting(work func() error) func() error {
	f.Helper()
	result := make(chan error, 1)
	go func() { result <- work() }()
	select {
	case err := <-result:
		f.Fatalf("a call that should wait returned %v", err)
	case <-time.After(moment):
	}
	return func() error {
		select {
		case err := <-result:
			return err
		case <-time.After(forever / 2):
			return errors.New("the call is still waiting")
		}
	}
}
