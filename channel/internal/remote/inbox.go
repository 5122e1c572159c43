package remote

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
)

// Inbox holds the events that have been fetched and whose take has not committed. It is safe for concurrent use.
type Inbox struct {
	mu      sync.Mutex
	offered pieces
	held    pieces        // by open transactions
	changed chan struct{} // closed and replaced at each change
}

// Range is the positions From to To-1. No batch may lie partly in one.
type Range struct{ From, To uint64 }

// pieces is batches by rising position.
type pieces []*abi.Batch

func (p pieces) search(position uint64) int {
	i, _ := slices.BinarySearchFunc(p, position, func(b *abi.Batch, position uint64) int { return cmp.Compare(b.Position, position) })
	return i
}

func (p *pieces) add(b *abi.Batch) { *p = slices.Insert(*p, p.search(b.Position), b) }

func (p *pieces) remove(r Range) { *p = slices.Delete(*p, p.search(r.From), p.search(r.To)) }

// first returns r.To if there is none in r.
func (p pieces) first(r Range) uint64 {
	if i := p.search(r.From); i < len(p) {
		return min(p[i].Position, r.To)
	}
	return r.To
}

func newInbox() *Inbox { return &Inbox{changed: make(chan struct{})} }

func (in *Inbox) change(change func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	change()
	close(in.changed)
	in.changed = make(chan struct{})
}

// await reports whether condition, which runs under mu, came true before ctx ended.
func (in *Inbox) await(ctx context.Context, condition func() bool) bool {
	for ctx.Err() == nil {
		in.mu.Lock()
		met, changed := condition(), in.changed
		in.mu.Unlock()
		if met {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}

// Add offers a batch that is not empty, and that nobody changes again.
func (in *Inbox) Add(b *abi.Batch) { in.change(func() { in.offered.add(b) }) }

// First returns the lowest position in r that is in the inbox, or else r.To.
func (in *Inbox) First(r Range) uint64 {
	in.mu.Lock()
	defer in.mu.Unlock()
	return min(in.offered.first(r), in.held.first(r))
}

// Withdraw removes the events of r that no transaction holds, and returns the first one's position, or else r.To.
func (in *Inbox) Withdraw(r Range) (first uint64) {
	in.change(func() {
		first = in.offered.first(r)
		in.offered.remove(r)
	})
	return first
}

// AwaitTakes returns when no transaction holds an event of r, or ctx ends.
func (in *Inbox) AwaitTakes(ctx context.Context, r Range) {
	in.await(ctx, func() bool { return in.held.first(r) == r.To })
}

// Forget removes the events of r, so that not even a rollback offers them again. It returns how many transactions held.
func (in *Inbox) Forget(r Range) (held int) {
	in.change(func() {
		for _, b := range in.held[in.held.search(r.From):in.held.search(r.To)] {
			held += b.Len()
		}
		in.offered.remove(r)
		in.held.remove(r)
	})
	return held
}

// take returns nil when nothing is on offer.
func (in *Inbox) take(limit channel.Limit) (b *abi.Batch) {
	in.change(func() {
		if len(in.offered) == 0 {
			return
		}
		head := in.offered[0]
		n := fitting(head, limit)
		if b = head.Slice(0, n); n < head.Len() {
			in.offered[0] = head.Slice(n, head.Len())
		} else {
			in.offered[0], in.offered = nil, in.offered[1:]
		}
		in.held.add(b)
	})
	return b
}

func fitting(b *abi.Batch, limit channel.Limit) int {
	n, room := min(b.Len(), limit.Events), limit.Bytes
	for i := 0; i < n && limit.Bytes > 0; i++ {
		if room -= int(b.Events[i].Body.Length); room < 0 {
			return max(i, 1)
		}
	}
	return n
}

// release ends the hold on batches from take, and offers them again unless they are consumed.
func (in *Inbox) release(taken map[*abi.Batch]bool, consumed bool) {
	in.change(func() {
		in.held = slices.DeleteFunc(in.held, func(b *abi.Batch) bool {
			if taken[b] && !consumed {
				in.offered.add(b)
			}
			return taken[b]
		})
	})
}
