package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/host/internal/config"
	"github.com/flumewasm/flumewasm/host/internal/stats"
)

const (
	drainPoll = 2 * time.Millisecond
	// sinkGrace lets a sink finish its transaction and close its files, even when draining has used up the timeout.
	sinkGrace = 3 * time.Second
)

// Stop stops the sources, lets the memory channels drain until the drain timeout or the end of ctx,
// and stops the rest. It returns an error if an event was lost. It may be called twice, and without Start.
func (a *Agent) Stop(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.finished {
		return nil
	}
	a.finished = true
	a.life.enter(stats.Stopping)
	defer a.admin.Close()
	running, deadline := !a.started.IsZero(), time.Now().Add(a.config.Agent.DrainTimeout)
	err := stopAll(ctx, a.sources, slices.Collect(maps.Keys(a.sources)), deadline)
	for _, source := range a.config.Sources { // or senders would write, while the channels drain, to listeners that nothing reads
		err = errors.Join(err, source.Deactivate())
	}
	if running {
		a.sweeper.Stop()
		a.drain(ctx, deadline, slices.DeleteFunc(slices.Clone(a.config.Channels), func(c *config.Channel) bool { return c.Memory == nil }))
	}
	err = errors.Join(err, stopAll(ctx, a.sinks, slices.Collect(maps.Keys(a.sinks)), later(deadline, time.Now().Add(sinkGrace))))
	for _, declared := range a.config.Channels {
		if a.env.Channel(declared.Name) != nil {
			err = errors.Join(err, a.closeChannel(declared, running))
		}
	}
	if err = errors.Join(err, a.config.Close(), a.host.Runtime.Close()); running {
		a.logger.Info("agent stopped")
	}
	return err
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// stopAll stops the named runners side by side, and forgets them.
func stopAll[R runner](ctx context.Context, running map[string]R, names []string, deadline time.Time) (err error) {
	for _, name := range names {
		running[name].AskToStop(deadline)
		defer context.AfterFunc(ctx, running[name].Hurry)()
	}
	for _, name := range names {
		err = errors.Join(err, running[name].Wait())
		delete(running, name)
	}
	return err
}

// drain waits until no sink has anything left to take from the channels. A zero deadline is none.
func (a *Agent) drain(ctx context.Context, deadline time.Time, channels []*config.Channel) {
	for _, declared := range channels {
		c := a.env.Channel(declared.Name)
		c.Draining.Store(true)
		defer c.Draining.Store(false)
	}
	pending := func(declared *config.Channel) bool {
		c := a.env.Channel(declared.Name)
		stats := c.Stats()
		return c.HasSink() && stats.Events > 0 && stats.Fault == nil
	}
	// A dead letter may move to a channel that was just seen empty, so look twice.
	for slices.ContainsFunc(channels, pending) || slices.ContainsFunc(channels, pending) { //nolint:staticcheck
		if ctx.Err() != nil || !deadline.IsZero() && time.Now().After(deadline) {
			return
		}
		time.Sleep(drainPoll)
	}
}

// closeChannel says what was left in it.
func (a *Agent) closeChannel(declared *config.Channel, report bool) error {
	c := a.env.Channel(declared.Name)
	err := c.Close()
	stats, id := c.Stats(), "channel."+declared.Name
	logger := a.logger.With(zap.String("component", id), zap.Int64("events", stats.Events))
	switch {
	case err != nil || stats.Fault != nil:
		return fmt.Errorf("%s: %w", id, errors.Join(err, stats.Fault))
	case stats.Events == 0 || !report:
	case declared.Memory == nil:
		logger.Info("events stay in the channel for the next start")
	case !a.hasSink(declared.Name):
		logger.Warn("events in a memory channel with no sink are lost")
	default:
		return fmt.Errorf("%s: %d events were left in memory and are lost; a file channel would keep them", id, stats.Events)
	}
	return nil
}

func (a *Agent) hasSink(channel string) bool {
	return slices.ContainsFunc(a.config.Sinks, func(s *config.Sink) bool { return s.Channel == channel })
}
