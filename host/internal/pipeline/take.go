package pipeline

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/host/internal/config"
	"github.com/flumewasm/flumewasm/host/internal/events"
	"github.com/flumewasm/flumewasm/host/internal/plugin"
	"github.com/flumewasm/flumewasm/host/internal/stats"
)

// takeBytes leaves whole a batch that has grown a little past abi.BatchBytes: a part of one must be copied.
const takeBytes = abi.BatchBytes * 5 / 4

// takeTransaction is a sink's transaction.
type takeTransaction struct {
	patience
	sink *Sink
	tx   channel.Transaction

	taken    []*abi.Batch
	events   int
	rejected map[int]string
	changes  map[string][]byte

	staged  bool
	letters deliveries
	flow    stats.Flow
}

func (t *takeTransaction) PieceBytes() int { return 0 }

func (t *takeTransaction) Put(plugin.Client, []*abi.Batch) error {
	return plugin.Violation("a transaction is all puts or all takes, and a sink's is all takes")
}

func (t *takeTransaction) Take(maxEvents int, wait time.Duration) (*abi.Batch, error) {
	limit := channel.Limit{Events: min(maxEvents, t.sink.limit-t.events), Bytes: takeBytes, Wait: wait}
	switch {
	case t.staged:
		return nil, errCommitBegun
	case t.stopping.Err() != nil:
		return nil, errStopping
	case limit.Events <= 0:
		return nil, nil
	}
	if t.events == 0 && !t.sink.seat.awaitTurn(t.stopping, min(wait, time.Second)) {
		t.waited = t.waited || wait > 0
		return nil, nil
	}
	began := time.Now()
	parts, err := t.takeRun(limit)
	if parts == nil {
		t.countMiss(err)
		// A channel may cut a wait short, and then the runner must pause instead.
		t.waited = t.waited || time.Since(began) > time.Millisecond
		if err == nil && (t.stopping.Err() != nil || t.events > 0 && t.sink.channel.Draining.Load()) {
			return nil, errStopping
		}
		return nil, t.sink.channel.status(err)
	}
	// The turn may have passed during the wait. A cursor in the transaction cannot be given back, though.
	if t.events == 0 && !t.sink.seat.claim(t.changes != nil) {
		t.tx.Rollback()
		t.tx, t.waited = t.sink.channel.Begin(), true
		return nil, nil
	}
	if t.add(parts...); len(parts) == 1 && events.Whole(parts[0]) {
		return parts[0], nil
	}
	return abi.CompactInto(&t.sink.offered, parts...), nil
}

func (t *takeTransaction) add(parts ...*abi.Batch) {
	before := t.events
	for _, part := range parts {
		t.taken, t.events = append(t.taken, part), t.events+part.Len()
		t.flow.Add(stats.Flow{In: int64(part.Len()), BytesIn: events.BodyBytes(part)})
	}
	t.countAttempt(t.events-before, before == 0)
}

// takeRun joins what many small commits have queued, so that a sink that fell behind catches up in large batches.
func (t *takeTransaction) takeRun(limit channel.Limit) ([]*abi.Batch, error) {
	first, err := t.tx.Take(t.stopping, limit)
	if first == nil {
		return nil, err
	}
	parts, count, size := []*abi.Batch{first}, first.Len(), int(events.BodyBytes(first))
	for t.events == 0 && t.changes == nil && count < limit.Events && size < abi.BatchBytes/4 {
		next, _ := t.tx.Take(t.stopping, channel.Limit{Events: limit.Events - count, Bytes: abi.BatchBytes - size}) // the commit meets any error again
		if next == nil {
			break
		}
		if next.Position != first.Position+uint64(count) { // a batch has consecutive positions, and a take cannot be undone alone
			t.tx.Rollback()
			t.tx, limit.Events = t.sink.channel.Begin(), count
			if first, err = t.tx.Take(t.stopping, limit); first == nil {
				return nil, err
			}
			return []*abi.Batch{first}, nil
		}
		parts, count, size = append(parts, next), count+next.Len(), size+int(events.BodyBytes(next))
	}
	return parts, nil
}

func (t *takeTransaction) Reject(event int, reason string) error {
	switch {
	case t.staged:
		return errCommitBegun
	case event < 0 || event >= t.events:
		return plugin.Violation(fmt.Sprintf("the rejected event %d is out of range: the transaction has taken %d", event, t.events))
	case t.rejected == nil:
		t.rejected = map[int]string{}
	}
	t.rejected[event] = reason
	return nil
}

func (t *takeTransaction) SetCursor(key string, value []byte) error {
	if t.staged {
		return errCommitBegun
	}
	if t.changes == nil {
		t.changes = map[string][]byte{}
	}
	if t.cursor.channel != nil {
		return t.cursor.stage(t.tx, map[string][]byte{key: value})
	}
	t.changes[key] = value
	return nil
}

func (t *takeTransaction) Commit() (err error) {
	if !t.staged {
		t.staged, err = true, errors.Join(t.cursor.stage(t.tx, t.changes), t.stageRejected())
	}
	if err == nil {
		err = t.commit(&t.letters)
	}
	if errors.Is(err, abi.Full) || errors.Is(err, abi.Stopping) {
		return err
	}
	watched := t.watched()
	if err == nil {
		err = t.sink.channel.status(t.tx.Commit(t.deadline))
		t.countChannelError(err)
	}
	if t.Rollback(); err != nil {
		return err
	}
	t.observe(watched)
	t.flow.Out, t.flow.BytesOut = t.flow.Out+t.flow.In, t.flow.BytesOut+t.flow.BytesIn
	t.account.Stats.Add(t.flow)
	t.sink.delivered(t.events)
	if t.events > 0 {
		t.countCommit()
	}
	return t.cursor.committed(t.changes, t.events == 0)
}

func (t *takeTransaction) stageRejected() error {
	if len(t.rejected) == 0 {
		return nil
	}
	indexes := slices.Sorted(maps.Keys(t.rejected))
	reason, c := t.rejected[indexes[0]], t.component
	if c.OnError == config.Retry {
		t.sink.rejectedAt(indexes[0])
		return errors.New("it rejected an event: " + reason + "; the channel is held back until this works. To let other events through, set dead_letter or on_error")
	}
	batch := events.Pick(abi.Compact(t.taken...), indexes)
	t.account.Log(zap.WarnLevel, "the sink could not deliver some events",
		zap.Int("events", batch.Len()), zap.String("on_error", string(c.OnError)), zap.String("reason", reason))
	t.flow.Out, t.flow.BytesOut = -int64(batch.Len()), -events.BodyBytes(batch)
	if c.OnError == config.Drop {
		t.flow.Dropped = int64(batch.Len())
		return nil
	}
	t.flow.DeadLettered = int64(batch.Len())
	return t.letters.addSplit(t.env.Channel(c.DeadLetter), events.Letters(batch, c.ID, func(i int) string { return t.rejected[indexes[i]] }))
}

func (t *takeTransaction) Rollback() {
	t.letters.rollback()
	t.tx.Rollback()
	if len(t.taken) == 0 {
		return
	}
	t.sink.undone = run{t.taken[0].Position, t.events}
	t.taken = nil
	t.sink.seat.release()
}
