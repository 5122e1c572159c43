package pipeline

import (
	"context"
	"errors"
	"time"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/host/internal/events"
	"github.com/flumewasm/flumewasm/host/internal/processor"
	"github.com/flumewasm/flumewasm/host/internal/stats"
)

// NewChannel wraps a channel that has just been opened. traffic may already hold the syncs of the opening.
func NewChannel(env *Env, name string, opened channel.Channel, traffic *stats.Channel) *Channel {
	found := opened.Stats()
	traffic.Update(func(t *stats.Traffic) { t.Opened, t.Recovered = time.Now(), found.Events+found.Dropped+found.Damaged })
	return &Channel{Channel: opened, Name: name, Traffic: traffic, id: "channel." + name, taps: &env.Taps}
}

// Begin starts a transaction that is counted, timed and shown to the channel's taps.
func (c *Channel) Begin() channel.Transaction {
	return &observed{Transaction: c.Channel.Begin(), channel: c}
}

type observed struct {
	channel.Transaction
	channel *Channel
	taking  bool
	batches []*abi.Batch
	bytes   int64
}

func (o *observed) count(change func(*stats.Traffic, *stats.Transactions)) {
	o.channel.Traffic.Update(func(t *stats.Traffic) {
		if o.taking {
			change(t, &t.Takes)
		} else {
			change(t, &t.Puts)
		}
	})
}

func (o *observed) add(batch *abi.Batch, err error) {
	if err != nil {
		o.count(func(_ *stats.Traffic, side *stats.Transactions) { side.Errors++ })
	} else if batch != nil {
		o.batches, o.bytes = append(o.batches, batch), o.bytes+events.BodyBytes(batch)
		o.count(func(_ *stats.Traffic, side *stats.Transactions) { side.Attempted += int64(batch.Len()) })
	}
}

func (o *observed) Put(batch *abi.Batch) error {
	err := o.Transaction.Put(batch)
	if !errors.Is(err, channel.ErrTooLarge) { // which only asks for smaller parts
		o.add(batch, err)
	}
	return err
}

func (o *observed) Take(ctx context.Context, limit channel.Limit) (*abi.Batch, error) {
	batch, err := o.Transaction.Take(ctx, limit)
	o.taking = true
	o.add(batch, err)
	return batch, err
}

func (o *observed) Commit(ctx context.Context) error {
	began := time.Now()
	err := o.Transaction.Commit(ctx)
	ended := time.Now()
	o.count(func(t *stats.Traffic, side *stats.Transactions) {
		switch {
		case errors.Is(err, channel.ErrFull):
			t.Full, t.Refused = true, ended
		case err != nil:
			side.Errors++
		case len(o.batches) > 0:
			t.Full, side.Last, side.Bytes = false, ended, side.Bytes+o.bytes
			side.Commits.Observe(ended.Sub(began))
		}
	})
	if err == nil && !o.taking {
		o.channel.taps.Offer(o.channel.id, o.batches...)
	}
	return err
}

func (r *runner) countBatches(change func(*stats.Batches)) {
	r.account.Stats.Update(func(s *stats.Snapshot) { change(&s.Batches) })
}

// countAttempt is for events that join a transaction, whether or not it will commit.
func (r *runner) countAttempt(events int, first bool) {
	r.countBatches(func(b *stats.Batches) {
		if b.Events += int64(events); first {
			b.Begun++
		}
	})
}

func (r *runner) countSize(events, batchSize int) {
	r.countBatches(func(b *stats.Batches) {
		if events >= batchSize {
			b.Complete++
		} else if events > 0 {
			b.Underflow++
		}
	})
}

func (r *runner) countChannelError(err error) {
	if err != nil {
		r.countBatches(func(b *stats.Batches) { b.ChannelErrors++ })
	}
}

// countMiss is for a take that got nothing.
func (t *takeTransaction) countMiss(err error) {
	if t.countChannelError(err); err == nil && t.events == 0 {
		t.countBatches(func(b *stats.Batches) { b.Empty++ })
	}
}

// observe follows the commit of a source's transaction.
func (t *putTransaction) observe(result *processor.Result) {
	for _, passed := range result.Passed {
		t.env.Taps.Offer(passed.Component, passed.Batch)
	}
	for i, batches := range result.Required {
		for _, batch := range batches {
			t.account.Stats.Route(t.source.channels[i].Name, int64(batch.Len()))
		}
	}
	for _, letters := range result.Letters {
		if letters.WhenFull != processor.Drop { // those are counted as they are offered
			t.account.Stats.Route(letters.Channel, int64(letters.Batch.Len()))
		}
	}
}

// observe follows the commit of a sink's transaction.
func (t *takeTransaction) observe(watched *abi.Batch) {
	t.countSize(t.events, t.sink.batchSize)
	t.account.Stats.Route(t.component.DeadLetter, t.flow.DeadLettered)
	if watched != nil {
		t.env.Taps.Offer(t.component.ID, watched)
	}
}

// watched copies the delivered events if a tap wants them: once the commit has shown that they are, they are gone.
func (t *takeTransaction) watched() *abi.Batch {
	if !t.env.Taps.Watched(t.component.ID) {
		return nil
	}
	var delivered []int
	for i := range t.events {
		if _, rejected := t.rejected[i]; !rejected {
			delivered = append(delivered, i)
		}
	}
	return events.Pick(abi.Compact(t.taken...), delivered)
}
