package memory

import (
	"time"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/internal/spare"
)

// load is what some events count against the capacities.
type load struct {
	events int64
	bodies int64
	bytes  int64 // bodies, headers and rows
}

func (l load) plus(o load) load {
	return load{l.events + o.events, l.bodies + o.bodies, l.bytes + o.bytes}
}

func (l load) minus(o load) load {
	return load{l.events - o.events, l.bodies - o.bodies, l.bytes - o.bytes}
}

func measure(b *abi.Batch) load {
	bodies, headers := b.Size()
	rows := len(b.Common)
	for i := range b.Events {
		rows += int(b.Events[i].HeaderCount)
	}
	return load{int64(b.Len()), int64(bodies), int64(bodies + headers + rows*abi.HeaderSize + b.Len()*abi.EventSize)}
}

// run is events with consecutive positions: one put, or what takes have left of it.
type run struct {
	batch     *abi.Batch // a Slice of stored
	stored    *stored
	load      load
	committed time.Time
}

// stored is the memory that the runs of one put share.
type stored struct {
	batch *abi.Batch
	left  int64 // events that no committed take has had
}

func newRun(b *abi.Batch) run {
	s := &stored{spare.Copy(b), int64(b.Len())}
	return run{batch: s.batch.Slice(0, b.Len()), stored: s, load: measure(b)}
}

// release follows the commit of a take, under the channel's lock.
func (r run) release() {
	if r.stored.left -= r.load.events; r.stored.left == 0 {
		spare.Put(r.stored.batch)
	}
}

// cut splits off as many events as limit allows. rest has no batch when that is all of them.
func (r run) cut(limit channel.Limit) (front, rest run) {
	n := min(limit.Events, r.batch.Len())
	if limit.Bytes > 0 && r.load.bodies > int64(limit.Bytes) {
		bodies := 0
		for i := range n {
			if bodies += int(r.batch.Events[i].Body.Length); bodies > limit.Bytes {
				n = max(i, 1)
				break
			}
		}
	}
	if n == r.batch.Len() {
		return r, run{}
	}
	part := r.batch.Slice(0, n)
	own := *part
	own.Common = nil // counted once, with the run's last event
	size := measure(&own)
	return run{part, r.stored, size, r.committed}, run{r.batch.Slice(n, r.batch.Len()), r.stored, r.load.minus(size), r.committed}
}
