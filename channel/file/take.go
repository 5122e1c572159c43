package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/channel/file/internal/format"
	"github.com/flumewasm/flumewasm/channel/file/internal/index"
	"github.com/flumewasm/flumewasm/channel/file/internal/store"
)

// smallBatch is the size below which a batch is copied together with its neighbours, to spare the sink many small takes.
const smallBatch = 32 << 10

// take hides the next events and returns them in parts with consecutive positions. It needs mu, and releases it meanwhile.
func (c *Channel) take(ctx context.Context, limit channel.Limit) ([]*abi.Batch, index.Range, error) {
	p := patience{ctx: ctx, limit: min(limit.Wait, c.config.KeepAlive)}
	for {
		err := c.usable()
		if err != nil {
			return nil, index.Range{}, err
		}
		run, ok := c.state.Queue.First(0, c.hidden)
		if !ok {
			if c.wait(&p, nil) {
				continue
			}
			return nil, index.Range{}, nil
		}
		switch piece := c.cached(run.From); {
		case piece == nil:
			err = c.unlocked(c.load)
		case piece.Batch == nil:
			err = c.discardPiece(*piece, run.Part(piece.Range).Range)
		default:
			parts, taken := c.gather(run.From, limit)
			c.hidden.Add(taken)
			return parts, taken, nil
		}
		if err != nil {
			return nil, index.Range{}, err
		}
	}
}

func (c *Channel) cached(position uint64) *store.Piece {
	if piece := c.recent.find(position); piece != nil {
		return piece
	}
	return c.loaded.find(position)
}

// gather returns cached events from start on: one part, or several small ones.
func (c *Channel) gather(start uint64, limit channel.Limit) (parts []*abi.Batch, taken index.Range) {
	taken = index.Range{From: start, To: start}
	bodyRoom, copyRoom := limit.Bytes, abi.BatchBytes
	if bodyRoom <= 0 {
		bodyRoom = math.MaxInt
	}
	for int(taken.Len()) < limit.Events && copyRoom > 0 {
		run, ok := c.state.Queue.First(taken.To, c.hidden)
		piece := c.cached(taken.To)
		if !ok || run.From != taken.To || piece == nil || piece.Batch == nil {
			break
		}
		from := int(taken.To - piece.From)
		part := piece.Batch.Slice(from, from+min(int(run.Part(piece.Range).Len()), limit.Events-int(taken.Len())))
		if limit.Bytes > 0 {
			part, bodyRoom = within(part, bodyRoom, len(parts) == 0)
		}
		size, small := smallSize(part)
		if part.Len() == 0 || !small && len(parts) > 0 {
			break
		}
		parts, copyRoom = append(parts, part), copyRoom-size
		if taken.To += uint64(part.Len()); !small {
			break
		}
	}
	return parts, taken
}

// within returns the first events of b whose bodies fit in room, and the room that is left.
func within(b *abi.Batch, room int, atLeastOne bool) (*abi.Batch, int) {
	for i := range b.Events {
		size := int(b.Events[i].Body.Length)
		if size > room && (i > 0 || !atLeastOne) {
			return b.Slice(0, i), room
		}
		room -= size
	}
	return b, room
}

// smallSize counts common headers for each event, as joining may make them the events' own.
func smallSize(b *abi.Batch) (size int, small bool) {
	if b.Len() > smallBatch/abi.EventSize {
		return 0, false
	}
	for i := range b.Events {
		e := &b.Events[i]
		if size += int(e.Body.Length); size > smallBatch || int(e.HeaderCount)+len(b.Common) > abi.MaxHeaders {
			return 0, false
		}
	}
	size, err := b.Check(smallBatch)
	return size, err == nil
}

// load reads the head of the queue into c.loaded, unless another taker has meanwhile.
func (c *Channel) load() error {
	c.reading.Lock()
	defer c.reading.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	runs := c.uncachedHead()
	if len(runs) == 0 {
		return nil
	}
	var pieces []store.Piece
	err := c.unlocked(func() (err error) {
		reader := c.store.Reader()
		defer reader.Close()
		for _, run := range runs {
			if pieces, err = reader.Read(pieces, run); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		c.loaded = cache{pieces: pieces}
		return nil
	}
	if head, ok := c.state.Queue.First(0, c.hidden); !ok || head.From != runs[0].From {
		return nil // dropped, and perhaps deleted, while it was being read
	}
	if err = fmt.Errorf("cannot read the log: %w", err); errors.Is(err, fs.ErrNotExist) {
		c.fail(err)
		return c.usable()
	}
	return err
}

// uncachedHead returns about a batch's worth of runs from the head of the queue.
func (c *Channel) uncachedHead() (runs []index.Run) {
	var position uint64
	var size int64
	for {
		run, ok := c.state.Queue.First(position, c.hidden)
		if size += int64(run.Length); !ok || c.cached(run.From) != nil || len(runs) > 0 && size > abi.BatchBytes {
			return runs
		}
		runs, position = append(runs, run), run.To
	}
}

// discardPiece gives up the events of an unreadable piece.
func (c *Channel) discardPiece(piece store.Piece, lost index.Range) error {
	c.hidden.Add(lost)
	_ = c.unlocked(func() error {
		count := zap.Int64("events", lost.Len())
		for _, place := range piece.Damage {
			c.log.Error("set aside a damaged record", append(setAside(place), count)...)
		}
		if len(piece.Damage) == 0 {
			c.log.Error("events are lost: their record is not in the log", count, zap.Uint64("position", lost.From))
		}
		return nil
	})
	if err := c.usable(); err != nil {
		return err
	}
	return c.discard(index.Ranges{lost})
}

// discard commits that events are lost to damage. It needs mu.
func (c *Channel) discard(lost index.Ranges) error {
	r := c.newRecord(format.Commit, format.Changes{Consumed: lost}, nil)
	r.tally = &c.totals.damaged
	err := c.commit(context.Background(), r)
	if err != nil {
		c.unhide(lost)
	}
	return err
}
