package file

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/channel/file/internal/disk"
	"github.com/flumewasm/flumewasm/channel/file/internal/format"
	"github.com/flumewasm/flumewasm/channel/file/internal/store"
)

// worthRolling is the size from which a consumed active file is given up at a checkpoint, to return its space.
const worthRolling = 1 << 20

func (c *Channel) askForUpkeep() {
	select {
	case c.nudge <- struct{}{}:
	default:
	}
}

// upkeep deletes files and writes checkpoints beside the traffic.
func (c *Channel) upkeep() {
	defer close(c.done)
	checkpoints, often := time.NewTicker(c.config.CheckpointInterval), time.NewTicker(c.tuning.upkeepEvery)
	defer checkpoints.Stop()
	defer often.Stop()
	var seen uint64
	for {
		select {
		case <-c.stop:
			return
		case <-c.nudge:
			c.reclaim(false)
		case <-often.C:
			c.reclaim(false)
			seen = c.vouch(func(sequence uint64) bool { return sequence == seen })
		case <-checkpoints.C:
			c.reclaim(true)
			c.checkpoint()
		}
	}
}

func (c *Channel) finalUpkeep() {
	c.reclaim(true)
	c.vouch(func(uint64) bool { return true })
	if c.config.CheckpointOnClose {
		c.checkpoint()
	}
}

// warn leaves out what has been logged already: a fault, and a full disk.
func (c *Channel) warn(message string, err error) {
	if err != nil && !errors.Is(err, channel.ErrClosed) && !store.IsFinal(err) && !disk.IsFull(err) {
		c.log.Warn(message, zap.Error(err))
	}
}

// vouch adds an empty record to an idle log, so that damage to the last transaction cannot pass for a torn write.
// It returns the last sequence number.
func (c *Channel) vouch(idle func(sequence uint64) bool) uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unvouched && len(c.pending) == 0 && idle(c.sequence) {
		r := c.newRecord(format.Commit, format.Changes{}, nil)
		r.internal = true
		c.warn("cannot mark the end of the log", c.commit(context.Background(), r))
	}
	return c.sequence
}

// checkpoint holds mu only to copy the index.
func (c *Channel) checkpoint() {
	c.mu.Lock()
	if c.fault != nil || c.checkpointed == c.state.Sequence+1 {
		c.mu.Unlock()
		return
	}
	checkpoint := c.state.Checkpoint()
	c.mu.Unlock()
	if err := c.store.WriteCheckpoint(checkpoint); err != nil {
		c.log.Warn("cannot write a checkpoint; nothing is lost, but the next start will be slower", zap.Error(err))
		return
	}
	c.checkpointed = checkpoint.Sequence + 1
}

// reclaim deletes the log files whose events are all consumed. If thorough, the active ones count too.
func (c *Channel) reclaim(thorough bool) {
	dead := make([][]*store.Segment, len(c.lanes))
	var size int64
	var oldKey bool
	for i, l := range c.lanes {
		c.warn("cannot finish a log file", c.change(l, func() error {
			for _, f := range c.finishFiles(l, thorough) {
				dead[i], size = append(dead[i], f.Segment), size+f.end
				oldKey = oldKey || f.KeyName != c.store.Keys.Active
			}
			return nil
		}))
	}
	c.mu.Lock()
	// Deleting must free more than it writes, or large cursors would keep the channel busy for ever.
	worthwhile := size > 2*c.summarySize() || oldKey
	var err error
	if worthwhile {
		err = c.summarize()
	}
	c.mu.Unlock()
	c.warn("cannot delete consumed log files", err)
	for i, l := range c.lanes {
		if worthwhile && err == nil {
			c.warn("cannot delete consumed log files", c.change(l, func() error { return c.delete(l, dead[i]) }))
		}
		c.warn("cannot prepare a log file", c.change(l, func() error { return c.restock(l) }))
	}
}

// finishFiles closes the files that will get no more records, and returns those that can be deleted. It needs l.changing.
func (c *Channel) finishFiles(l *lane, thorough bool) (dead []*logFile) {
	c.mu.Lock()
	f := l.current()
	wanted := f.sealed || f.positions.Len() > 0 && l.starved || thorough && f.end >= worthRolling
	if wanted && c.consumed(f) && c.hasSpare(l) {
		c.roll(l)
	}
	var finished []logFile
	for _, f := range l.files[:l.active] {
		if f.handle != nil && f.pending == 0 {
			finished = append(finished, *f)
			f.handle = nil
		}
		if c.consumed(f) {
			dead = append(dead, f)
		}
	}
	c.mu.Unlock()
	for _, f := range finished {
		if f.allocated > f.end+f.end/64 {
			c.warn("cannot return the unused space of a log file", f.handle.Truncate(f.end))
		}
		c.warn("cannot close a log file", f.handle.Close())
	}
	return dead
}

// delete needs l.changing.
func (c *Channel) delete(l *lane, dead []*store.Segment) error {
	deleted, err := l.dir.Delete(dead)
	c.mu.Lock()
	defer c.mu.Unlock()
	l.active -= len(deleted)
	l.files = slices.DeleteFunc(l.files, func(f *logFile) bool {
		if len(deleted) == 0 || f.Segment != deleted[0] {
			return false
		}
		deleted = deleted[1:]
		return true
	})
	c.wake()
	return err
}

// summaryCopies is two because, once older files are deleted, nothing else in the log says what a summary does.
const summaryCopies = 2

// summarySize returns about how much summarize writes. It needs mu.
func (c *Channel) summarySize() int64 {
	return summaryCopies * (2*format.HeaderSize + c.state.Cursors.StoredSize())
}

// summarize writes all that earlier records say, other than their events. It needs mu, and releases it meanwhile.
func (c *Channel) summarize() error {
	for range summaryCopies {
		r := c.newRecord(format.Summary, format.Changes{}, nil)
		r.internal, r.refresh = true, c.summary
		if err := c.commit(context.Background(), r); err != nil {
			return err
		}
	}
	return nil
}

// summary includes the pending records, because it follows them in the log and replaces the cursors.
func (c *Channel) summary() format.Changes {
	changes := format.Changes{Consumed: c.state.Queue.Gone(c.state.Next), Cursors: c.state.Cursors.List()}
	for _, r := range c.pending {
		for _, consumed := range r.changes.Consumed {
			changes.Consumed.Add(consumed)
		}
		changes.Cursors = append(changes.Cursors, r.changes.Cursors...)
	}
	return changes
}
