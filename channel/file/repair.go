package file

import (
	"errors"
	"fmt"

	"github.com/flumewasm/flumewasm/channel/file/internal/store"
)

// positionGap is more than the events that any lost file could have held.
const positionGap = 1 << 40

// Repair makes a channel sound by giving up what Verify finds damaged, and the files and directories that
// Open finds missing. It first copies whatever bytes it removes. The report tells what was wrong and what is left.
// It changes nothing in a sound channel, and cannot help with a wrong key or a newer format.
func Repair(config Config, progress Progress) (*Report, error) {
	return repair(config, defaultTuning(), progress)
}

func repair(config Config, tuning tuning, progress Progress) (*Report, error) {
	return examine(config, tuning, store.ToRepair, progress, func(e *examination) error {
		if err := e.verify(); err != nil {
			return err
		}
		if err := e.listFindings(store.Place.SetAside); err != nil {
			return fmt.Errorf("cannot keep a copy of the damage, so nothing was removed: %w", err)
		}
		if len(e.report.Damage) == 0 && len(e.lost) == 0 && len(e.report.Tails) == 0 {
			return nil
		}
		for _, place := range e.damage {
			if err := place.Cover(); err != nil {
				return err
			}
		}
		for _, lost := range e.lost {
			e.recovery.Queue.Remove(lost)
		}
		if len(e.store.GivenUp) > 0 {
			e.recovery.Next += positionGap // sinks may have seen positions of which no trace is left
		}
		config.Logger = nil
		c := newChannel(config, tuning, e.store)
		return errors.Join(c.recordRepair(e.recovery), c.release())
	})
}

// recordRepair writes the repaired state to the log and the checkpoints.
func (c *Channel) recordRepair(r *store.Recovery) error {
	if err := c.resume(r); err != nil {
		return err
	}
	c.mu.Lock()
	err := c.summarize()
	c.mu.Unlock()
	if err != nil {
		return err
	}
	return c.store.WriteCheckpoint(c.state.Checkpoint())
}
