package pipeline

import (
	"errors"
	"slices"
	"time"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/host/internal/events"
	"github.com/flumewasm/flumewasm/host/internal/processor"
	"github.com/flumewasm/flumewasm/internal/spare"
)

func (t *putTransaction) Commit() (err error) {
	if !t.staged {
		err = t.prepare()
	}
	if err == nil {
		err = t.commit(&t.pending)
	}
	if err == nil {
		return t.complete()
	}
	if !errors.Is(err, abi.Full) && !errors.Is(err, abi.Stopping) && !errors.Is(err, abi.Throttled) {
		t.Rollback()
	}
	return err
}

func (t *putTransaction) prepare() error {
	retryAt, err := t.processPuts()
	if errors.As(err, new(processor.Stuck)) && t.fatal == nil {
		// As with a full channel the commit stays open. The wait is short, so that a reload can mend the cause.
		select {
		case <-time.After(min(time.Until(retryAt), time.Second)):
		case <-t.context().Done():
		}
		return t.heldBack(err)
	} else if err != nil {
		return err
	}
	t.staged = true
	return t.stage()
}

// stage orders the channels: dead letters first, and last the one that holds the cursor.
func (t *putTransaction) stage() error {
	for _, result := range t.results {
		for _, letters := range result.Letters {
			if letters.WhenFull == processor.Wait {
				if err := t.pending.addSplit(t.env.Channel(letters.Channel), letters.Batch); err != nil {
					return err
				}
			}
		}
	}
	var last []*abi.Batch
	for i, c := range t.source.channels {
		var batches []*abi.Batch
		for _, result := range t.results {
			batches = append(batches, result.Required[i]...)
		}
		if c == t.cursor.channel {
			last = batches
		} else if len(batches) > 0 {
			if err := t.stageEvents(c, batches); err != nil {
				return err
			}
		}
	}
	var tx channel.Transaction
	if t.cursor.channel != nil && len(last)+len(t.changes) > 0 {
		if err := t.stageEvents(t.cursor.channel, last); err != nil {
			return err
		}
		tx = t.pending[len(t.pending)-1].tx
	}
	return t.cursor.stage(tx, t.changes)
}

func (t *putTransaction) stageEvents(c *Channel, batches []*abi.Batch) error {
	err := t.pending.add(c, batches...)
	if errors.Is(err, abi.TooLarge) && slices.ContainsFunc(t.results, func(r *processor.Result) bool { return r.Inflated }) {
		return t.pending.addSplit(c, events.Join(batches))
	}
	return err
}

func (t *putTransaction) complete() error {
	t.offerOptional()
	t.settle(true)
	for _, result := range t.results {
		result.Count()
		t.observe(result)
	}
	t.release()
	t.countSize(t.events, t.source.batchSize)
	t.countCommit()
	return t.cursor.committed(t.changes, t.events == 0)
}

func (t *putTransaction) settle(committed bool) {
	s := t.source
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unsettled == t {
		s.processor.Settle(committed)
		s.unsettled = nil
	}
}

func (t *putTransaction) Rollback() {
	t.pending.rollback()
	t.settle(false)
	t.release()
}

func (t *putTransaction) release() {
	for _, result := range t.results {
		result.Release()
	}
	for _, batch := range t.owned {
		spare.Put(batch)
	}
	t.puts, t.results, t.owned = nil, nil, nil
}
