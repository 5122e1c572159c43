package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/channel/memory"
	"github.com/flumewasm/flumewasm/host/internal/config"
	"github.com/flumewasm/flumewasm/host/internal/processor"
)

// change is what must stop for the next config to run.
type change struct {
	next           *config.Config
	channels       []*config.Channel // to close
	sources, sinks []string
	retired        bool                            // the channels have been closed
	processors     map[string]*processor.Processor // for sources that run on
}

// Reload reads the config again and restarts what has changed. After an error the old config runs on.
func (a *Agent) Reload(ctx context.Context) (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.started.IsZero() || a.finished {
		return errors.New("the agent is not running")
	}
	defer func() { a.life.reloaded(err) }()
	next, err := a.loadNext(ctx)
	if err != nil {
		return err
	}
	c := a.plan(next)
	if err := a.prepare(ctx, c); err != nil {
		return errors.Join(err, a.abandon(c))
	}
	a.adopt(c)
	a.logger.Info("config reloaded", zap.Strings("sources_stopped", c.sources), zap.Strings("sinks_stopped", c.sinks),
		zap.Strings("processors_swapped", slices.Sorted(maps.Keys(c.processors))))
	return nil
}

// Files returns those whose change calls for a reload, with those that a failed one was missing.
func (a *Agent) Files() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Concat(a.config.Files, a.lastFiles)
}

func (a *Agent) loadNext(ctx context.Context) (*config.Config, error) {
	draft, err := config.Read(a.options.Config, a.resources)
	if err != nil {
		return nil, err
	}
	host := a.host
	host.Running = a.config
	next, err := draft.Load(ctx, host)
	if a.lastFiles = draft.Files(); err != nil {
		return nil, err
	}
	fixed := next.Agent
	if fixed.DrainTimeout = a.config.Agent.DrainTimeout; fixed != a.config.Agent {
		return nil, errors.Join(errors.New("of the agent block, only drain_timeout and dead_letter can change without a restart"), next.Close())
	}
	return next, nil
}

func (a *Agent) plan(next *config.Config) *change {
	c := &change{next: next, processors: map[string]*processor.Processor{}}
	closing := map[string]bool{}
	for _, old := range a.config.Channels {
		now := next.Channel(old.Name)
		if now == nil || now.Fingerprint != old.Fingerprint && (now.Memory == nil || old.Memory == nil) {
			c.channels, closing[old.Name] = append(c.channels, old), true
		}
	}
	for name := range a.sources {
		old, now := a.config.Source(name), next.Source(name)
		if now == nil || now.Fingerprint != old.Fingerprint || slices.ContainsFunc(a.config.ChannelsOf(old), func(name string) bool { return closing[name] }) {
			c.sources = append(c.sources, name)
		}
	}
	for name := range a.sinks {
		old, now := a.config.Sink(name), next.Sink(name)
		if now == nil || now.Fingerprint != old.Fingerprint || closing[old.Channel] || closing[old.DeadLetter] ||
			!reflect.DeepEqual(a.config.GroupOf(name), next.GroupOf(name)) {
			c.sinks = append(c.sinks, name)
		}
	}
	slices.Sort(c.sources)
	slices.Sort(c.sinks)
	return c
}

// prepare does all that can fail, and only what abandon can undo.
func (a *Agent) prepare(ctx context.Context, c *change) error {
	for name, source := range a.sources {
		if now := c.next.Source(name); !slices.Contains(c.sources, name) && now.Processing.Fingerprint != a.config.Source(name).Processing.Fingerprint {
			next, err := source.NewProcessor(now)
			if err != nil {
				return err
			}
			c.processors[name] = next
		}
	}
	deadline := time.Now().Add(a.config.Agent.DrainTimeout)
	if err := stopAll(ctx, a.sources, c.sources, deadline); err != nil {
		return err
	}
	doomed := slices.DeleteFunc(slices.Clone(c.channels), func(old *config.Channel) bool { return old.Memory == nil })
	a.drain(ctx, deadline, doomed)
	if err := stopAll(ctx, a.sinks, c.sinks, later(deadline, time.Now().Add(sinkGrace))); err != nil {
		return err
	}
	for _, old := range doomed {
		if left := a.env.Channel(old.Name).Stats().Events; left > 0 {
			return fmt.Errorf("channel.%s holds %d events in memory, which would be lost. Keep it, with a sink, until it is empty", old.Name, left)
		}
	}
	for _, old := range c.channels {
		a.retire(old, c.next.Channel(old.Name))
	}
	c.retired = true
	return a.openChannels(c.next)
}

func (a *Agent) retire(old, successor *config.Channel) {
	logger := a.logger.With(zap.String("component", "channel."+old.Name))
	if err := a.closeChannel(old, false); err != nil {
		logger.Error("the channel did not close cleanly", zap.Error(err))
	}
	reopened := successor != nil && successor.Type == old.Type && (old.File == nil || slices.Contains(successor.File.DataDirs, old.File.DataDirs[0]))
	if left := a.env.Channel(old.Name).Stats().Events; left > 0 && !reopened {
		logger.Warn("the channel is no longer in use, and its events stay where they are. Put it back, with a sink, to deliver them", zap.Int64("events", left))
	}
	channels := maps.Clone(a.env.Channels())
	delete(channels, old.Name)
	a.env.SetChannels(channels)
}

// abandon brings the old config back into force.
func (a *Agent) abandon(c *change) error {
	for _, unused := range c.processors {
		unused.Close()
	}
	for _, opened := range c.next.Channels {
		old := a.config.Channel(opened.Name)
		if a.env.Channel(opened.Name) != nil && (old == nil || slices.Contains(c.channels, old) && c.retired) {
			a.retire(opened, old)
		}
	}
	err := errors.Join(c.next.Close(), a.openChannels(a.config))
	if err == nil {
		a.launchMissing()
	}
	return err
}

func (a *Agent) adopt(c *change) {
	old := a.config
	a.config = c.next
	a.config.Inherit(old, a.logger)
	for _, declared := range a.config.Channels {
		if resizable, ok := a.env.Channel(declared.Name).Channel.(*memory.Channel); ok {
			_ = resizable.Resize(*declared.Memory) // it fails only on options that are not valid
		}
	}
	for _, group := range old.Groups {
		if !reflect.DeepEqual(group, a.config.GroupOf(group.Sinks[0])) {
			delete(a.groups, group.Name)
		}
	}
	a.env.Tenants.Set(a.config.Tenants, a.logger, a.env.Stats)
	for name, source := range a.sources {
		if next := c.processors[name]; next != nil {
			source.Swap(next)
		}
		source.Sweep()
	}
	if err := old.Close(); err != nil {
		a.logger.Warn("could not release a resource of the old config", zap.Error(err))
	}
	a.env.Stats.Keep(a.config.IDs())
	a.layout.Store(layOut(a.config))
	a.logWarnings(a.config)
	a.launchMissing()
	a.reportOrphans()
}

// launchMissing leaves a runner whose resources are not ready to keep trying by itself.
func (a *Agent) launchMissing() {
	made, err := a.makeMissing()
	if err != nil {
		a.logger.Error("a component cannot start, and stays off until the next reload", zap.Error(err))
	}
	for _, r := range made {
		if err := r.Prepare(); err != nil {
			a.logger.Error("a component cannot start yet, and will keep trying", zap.Error(err))
		}
		r.Launch()
	}
}
