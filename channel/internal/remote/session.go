package remote

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/flumewasm/flumewasm/channel"
)

// idleSession is how long a session outlasts its last transaction, as when a reload has removed the sink.
const idleSession = 2 * time.Minute

// session is the time for which this agent has a share of the events. It starts at the first take,
// so an agent with no sink never has one.
type session struct {
	inbox        *Inbox
	subscription Subscription

	// The channel's mu guards these.
	users    int // open transactions
	lastUsed time.Time
	failure  error // of the last fetch, until a take has reported it
}

func (c *remoteChannel) join() (*session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return nil, channel.ErrClosed
	}
	if c.session == nil {
		inbox := newInbox()
		subscription, err := c.cluster.Subscribe(inbox)
		if err != nil {
			return nil, err
		}
		s := &session{inbox: inbox, subscription: subscription}
		c.session = s
		c.workers.Go(func() { c.serve(s) })
	}
	c.session.users++
	return c.session, nil
}

func (c *remoteChannel) leave(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.users, s.lastUsed = s.users-1, time.Now()
}

func (c *remoteChannel) serve(s *session) {
	ctx, cancel := context.WithCancel(c.ctx)
	var fetching sync.WaitGroup
	fetching.Go(func() { c.fetch(ctx, s) })
	for pause(ctx, tick/4) && !c.endIfIdle(s) {
		_ = within(ctx, s.subscription.Settle) // a commit has reported what this tries again
	}
	cancel()
	fetching.Wait()
	s.subscription.Close()
}

func (c *remoteChannel) endIfIdle(s *session) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.users == 0 && time.Since(s.lastUsed) > cmp.Or(c.idle, idleSession) {
		c.session = nil
	}
	return c.session == nil
}

// fetch refills the inbox whenever it has nothing on offer.
func (c *remoteChannel) fetch(ctx context.Context, s *session) {
	for s.inbox.await(ctx, func() bool { return len(s.inbox.offered) == 0 }) {
		if err := s.subscription.Fetch(ctx); err != nil && ctx.Err() == nil {
			if !errors.Is(err, ErrUnavailable) { // which watch reports, if it lasts
				c.mu.Lock()
				s.failure = err
				c.mu.Unlock()
			}
			pause(ctx, retryAfter)
		}
	}
}

// trouble returns why a take may have found nothing.
func (c *remoteChannel) trouble(s *session) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return channel.ErrClosed
	}
	err, s.failure = cmp.Or(s.failure, c.unreachable), nil
	return err
}
