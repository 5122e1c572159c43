package file

// Each directory keeps two empty log files with disk space reserved, and puts go on only while it does. When the disk
// is full, takes move into a spare. If they fill it they move into the other, and upkeep deletes the first and makes
// a new spare of its space. So a full disk drains however small the takes are.

import (
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/channel/file/internal/disk"
	"github.com/flumewasm/flumewasm/channel/file/internal/store"
)

const (
	spareFiles    = 2
	growthBytes   = 8 << 20
	spaceInterval = 100 * time.Millisecond // between looks at the free space
)

// reserve returns the size of a spare, which must hold a few summaries. It needs mu.
func (c *Channel) reserve() int64 {
	step := c.tuning.minReserve
	return max(step, min(c.config.MaxFileSize/32, growthBytes)) + 4*c.summarySize()/step*step
}

// stocked needs mu.
func (c *Channel) stocked(l *lane) bool {
	reserve := c.reserve()
	return len(l.spares()) >= spareFiles && !slices.ContainsFunc(l.spares(), func(f *logFile) bool { return f.allocated < reserve })
}

// mustRoll lets a record that is no put pass max_file_size sooner than use up a spare. It needs mu.
func (c *Channel) mustRoll(l *lane, size int64, put bool) bool {
	f := l.current()
	return f.sealed || !f.empty() && f.end+size > c.config.MaxFileSize && (put || c.stocked(l) || f.end > maxFileSize)
}

// fits reports whether r can go into l with no more ado. It needs mu.
func (c *Channel) fits(l *lane, r *record, now time.Time) bool {
	size, put := r.header.Size(), r.isPut()
	if put && (!c.stocked(l) || c.config.MinimumRequiredSpace > 0 && (l.credit < size || now.After(l.creditEnd))) {
		return false
	}
	return !c.mustRoll(l, size, put) && l.current().end+size <= l.current().allocated
}

// findSpace works towards making r fit, and gives the turn to the first lane where that succeeds.
// It needs mu, and releases it meanwhile.
func (c *Channel) findSpace(r *record) (err error) {
	size, put, first := r.header.Size(), r.isPut(), c.turn
	for i := range c.lanes {
		turn := (first + i) % len(c.lanes)
		l := c.lanes[turn]
		err = c.unlocked(func() error { return c.makeSpace(l, size, put) })
		if c.fault != nil || c.closed && !r.internal {
			return c.usable()
		}
		if put {
			c.setStarved(l, err)
		}
		if err == nil {
			if i > 0 {
				c.turn, c.turnBytes = turn, 0
			}
			return nil
		}
		c.askForUpkeep()
	}
	return err
}

func (c *Channel) setStarved(l *lane, cause error) {
	switch {
	case cause != nil && !l.starved:
		c.log.Warn("no space for puts in a data directory; takes go on", zap.String("directory", l.dir.Path), zap.Error(cause))
	case cause == nil && l.starved:
		c.log.Info("a data directory has space for puts again", zap.String("directory", l.dir.Path))
	}
	l.starved = cause != nil
}

// change runs work with l.changing, unless the channel has stopped. It stops the channel if work leaves the disk in doubt.
func (c *Channel) change(l *lane, work func() error) error {
	l.changing.Lock()
	defer l.changing.Unlock()
	if l.released || c.Stats().Fault != nil {
		return channel.ErrClosed
	}
	err := work()
	if store.IsFinal(err) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.fail(err)
	}
	return err
}

func (c *Channel) makeSpace(l *lane, size int64, put bool) error {
	return c.change(l, func() error {
		if put {
			if err := c.measureSpace(l, size); err != nil {
				return err
			}
		}
		if put || len(l.spares()) == 0 {
			if err := c.restock(l); put && err != nil || store.IsFinal(err) {
				return err
			}
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.mustRoll(l, size, put) {
			if len(l.spares()) == 0 {
				return fmt.Errorf("cannot start a new log file in %s", l.dir.Path)
			}
			c.roll(l)
			return nil
		}
		err := c.grow(l.current(), size)
		if disk.IsFull(err) && !put && len(l.spares()) > 0 && !l.current().empty() {
			c.roll(l)
			return nil
		}
		return err
	})
}

// measureSpace needs l.changing.
func (c *Channel) measureSpace(l *lane, size int64) error {
	required := c.config.MinimumRequiredSpace
	if required == 0 {
		return nil
	}
	free, err := c.tuning.files.Free(l.dir.Path)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if free < required {
		l.credit = 0
		return fmt.Errorf("%s has %d bytes free, and minimum_required_space is %d", l.dir.Path, free, required)
	}
	l.credit, l.creditEnd = max(free-required, size), time.Now().Add(spaceInterval)
	return nil
}

// grow reserves size more bytes in f, and if it can, enough for many records. It needs l.changing and mu.
func (c *Channel) grow(f *logFile, size int64) error {
	need := f.end + size
	if need <= f.allocated {
		return nil
	}
	generous := min(need+growthBytes, max(c.config.MaxFileSize, need+c.tuning.minReserve))
	return c.unlocked(func() error {
		if err := c.allocate(f, generous); !disk.IsFull(err) {
			return err
		}
		return c.allocate(f, need)
	})
}

// allocate needs l.changing.
func (c *Channel) allocate(f *logFile, size int64) error {
	if size <= f.allocated {
		return nil
	}
	if err := f.handle.Allocate(f.allocated, size-f.allocated); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	f.allocated = size
	return nil
}

// restock makes up the spares, as far as there is space. It needs l.changing.
func (c *Channel) restock(l *lane) error {
	c.mu.Lock()
	reserve := c.reserve()
	c.mu.Unlock()
	for i := 0; i < max(spareFiles, len(l.spares())); i++ {
		if i == len(l.spares()) {
			if err := c.addFile(l); err != nil {
				return err
			}
		}
		if err := c.allocate(l.spares()[i], reserve); err != nil {
			return err
		}
	}
	return nil
}
