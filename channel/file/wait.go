package file

import (
	"context"
	"time"
)

// patience is how long one call may wait in all.
type patience struct {
	ctx     context.Context
	limit   time.Duration
	timeout <-chan time.Time
	spent   bool
}

// wait releases mu until the next change or until poll fires, which may be nil. It reports false if p had run out:
// the caller gets one more look after the time is up.
func (c *Channel) wait(p *patience, poll <-chan time.Time) bool {
	if p.spent || p.limit <= 0 || p.ctx.Err() != nil {
		return false
	}
	if p.timeout == nil {
		p.timeout = time.After(p.limit)
	}
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	changed := c.changed
	c.mu.Unlock()
	defer c.mu.Lock()
	select {
	case <-changed:
	case <-poll:
	case <-p.timeout:
		p.spent = true
	case <-p.ctx.Done():
	}
	return true
}

func (c *Channel) wake() {
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

// unlocked runs work without mu.
func (c *Channel) unlocked(work func() error) error {
	c.mu.Unlock()
	defer c.mu.Lock()
	return work()
}
