package pipeline

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
)

// delivery is a channel's transaction of puts that waits for its commit.
type delivery struct {
	channel *Channel
	tx      channel.Transaction
}

// deliveries commit in order. After a full channel they resume with that one.
type deliveries []delivery

// noWait makes a commit try once.
var noWait = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

func (d *deliveries) add(c *Channel, batches ...*abi.Batch) error {
	tx := c.Begin()
	for _, batch := range batches {
		if err := tx.Put(batch); err != nil {
			tx.Rollback()
			return c.status(err)
		}
	}
	*d = append(*d, delivery{c, tx})
	return nil
}

// addSplit takes as many transactions as the batch needs.
func (d *deliveries) addSplit(c *Channel, batch *abi.Batch) error {
	err := d.add(c, batch)
	if half := batch.Len() / 2; errors.Is(err, abi.TooLarge) && half > 0 {
		if err = d.addSplit(c, abi.Compact(batch.Slice(0, half))); err == nil {
			err = d.addSplit(c, abi.Compact(batch.Slice(half, batch.Len())))
		}
	}
	return err
}

func (d *deliveries) commit(ctx context.Context) error {
	for len(*d) > 0 {
		next := (*d)[0]
		if err := next.tx.Commit(ctx); err != nil {
			return next.channel.status(err)
		}
		*d = (*d)[1:]
	}
	return nil
}

func (d *deliveries) rollback() {
	for _, pending := range *d {
		pending.tx.Rollback()
	}
	*d = nil
}

// offer commits dead letters if there is room now. After an error, some of them may be in the channel.
func offer(c *Channel, letters *abi.Batch) (err error) {
	var d deliveries
	defer d.rollback()
	if err = d.addSplit(c, letters); err == nil {
		err = d.commit(noWait)
	}
	return err
}

// patience is a transaction's wait for room. The guest hears once that the agent is stopping; if it commits
// again, it holds events that it cannot read anew, and may wait until the deadline.
type patience struct {
	*runner
	told bool
}

func (p *patience) context() context.Context {
	if p.told {
		return p.deadline
	}
	return p.stopping
}

func (p *patience) commit(d *deliveries) error {
	err := d.commit(p.context())
	if p.countChannelError(err); !errors.Is(err, abi.Full) {
		return err
	}
	if full := (*d)[0].channel; p.env.Once && !full.HasSink() {
		p.fatal = errors.New("channel." + full.Name + " is full, and no sink is emptying it")
		return p.fatal
	}
	return p.heldBack(err)
}

// heldBack returns what a guest is told when its commit cannot go on yet.
func (p *patience) heldBack(cause error) error {
	switch {
	case p.deadline.Err() != nil:
		p.account.Logger.Error("the drain timeout has passed, and a transaction is not committed", zap.Error(cause))
		return &abi.Error{Status: abi.Closed, Message: "the agent has stopped: " + cause.Error()}
	case p.stopping.Err() != nil && !p.told:
		p.told = true
		return errStopping
	}
	p.account.Stats.SetProblem(cause)
	p.wasHeldBack = true
	return &abi.Error{Status: abi.Full, Message: cause.Error()}
}
