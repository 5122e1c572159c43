package remote

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
)

type transaction struct {
	channel  *remoteChannel
	finished bool
	events   int

	shipment Shipment
	session  *session
	taken    map[*abi.Batch]bool
}

func (t *transaction) usable() error {
	switch {
	case t.finished:
		return channel.ErrFinished
	case t.channel.ctx.Err() != nil:
		return channel.ErrClosed
	}
	return nil
}

func (t *transaction) Put(batch *abi.Batch) error {
	capacity := t.channel.TransactionCapacity
	switch err := t.usable(); {
	case err != nil:
		return err
	case len(t.taken) > 0:
		return channel.ErrMixed
	case batch.Len() == 0:
		return nil
	case t.events+batch.Len() > capacity:
		return fmt.Errorf("%w: %d events in one transaction, and transaction_capacity is %d", channel.ErrTooLarge, t.events+batch.Len(), capacity)
	}
	shipment := t.shipment
	if shipment == nil {
		shipment = t.channel.cluster.NewShipment()
	}
	if err := shipment.Add(batch); err != nil {
		return err
	}
	t.shipment, t.events = shipment, t.events+batch.Len()
	return nil
}

func (t *transaction) Take(ctx context.Context, limit channel.Limit) (b *abi.Batch, err error) {
	c := t.channel
	switch err := t.usable(); {
	case err != nil:
		return nil, err
	case t.shipment != nil:
		return nil, channel.ErrMixed
	case limit.Events < 1:
		return nil, fmt.Errorf("a take must ask for at least one event, not %d", limit.Events)
	case t.events == c.TransactionCapacity:
		return nil, nil
	case t.session == nil:
		if t.session, err = c.join(); err != nil {
			return nil, err
		}
		t.taken = map[*abi.Batch]bool{}
	}
	limit.Events = min(limit.Events, c.TransactionCapacity-t.events)
	if b = t.next(ctx, limit); b != nil {
		t.taken[b], t.events = true, t.events+b.Len()
		return b, nil
	}
	if t.events > 0 { // trouble can wait until the sink has delivered these
		return nil, t.usable()
	}
	return nil, c.trouble(t.session)
}

func (t *transaction) next(ctx context.Context, limit channel.Limit) *abi.Batch {
	inbox := t.session.inbox
	b := inbox.take(limit)
	if b != nil {
		return b
	}
	ctx, cancel := context.WithTimeout(ctx, min(limit.Wait, t.channel.KeepAlive))
	defer cancel()
	defer context.AfterFunc(t.channel.ctx, cancel)()
	for b == nil && inbox.await(ctx, func() bool { return len(inbox.offered) > 0 }) {
		b = inbox.take(limit)
	}
	return b
}

func (t *transaction) SetCursor(string, string, []byte) error {
	if err := t.usable(); err != nil {
		return err
	}
	return errors.ErrUnsupported
}

func (t *transaction) Commit(ctx context.Context) error {
	c, err := t.channel, t.usable()
	switch {
	case err != nil:
	case t.shipment != nil:
		if err = t.send(ctx); errors.Is(err, channel.ErrFull) {
			return err
		} else if err == nil {
			c.count(int64(t.events), 0)
		}
	case t.events > 0:
		// The sink has delivered them. Offering them again because the cluster cannot be told would only repeat them.
		t.session.inbox.release(t.taken, true)
		c.count(0, int64(t.events))
		if err = within(c.ctx, t.session.subscription.Settle); errors.Is(err, ErrUnavailable) {
			c.warning.Do(func() { c.Logger.Warn("cannot record a take yet, so its events may come again", zap.Error(err)) })
			err = nil
		}
	}
	t.Rollback()
	return err
}

// send reports an outage as a full channel, so that the source keeps its data and commits again.
func (t *transaction) send(ctx context.Context) error {
	c := t.channel
	ctx, cancel := context.WithTimeout(ctx, c.KeepAlive)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	for {
		err := within(c.ctx, t.shipment.Send)
		if errors.Is(err, ErrUnavailable) && c.ctx.Err() == nil {
			c.warning.Do(func() { c.Logger.Warn("a put is waiting for the channel's cluster", zap.Error(err)) })
			err = fmt.Errorf("%w: %w", channel.ErrFull, err)
		}
		switch {
		case errors.Is(err, channel.ErrFull) && pause(ctx, retryAfter):
		case err != nil && c.ctx.Err() != nil:
			return channel.ErrClosed
		default:
			return err
		}
	}
}

func (t *transaction) Rollback() {
	if t.shipment != nil {
		t.shipment.Abandon()
	}
	if t.session != nil {
		t.session.inbox.release(t.taken, false)
		t.channel.leave(t.session)
	}
	*t = transaction{channel: t.channel, finished: true}
}
