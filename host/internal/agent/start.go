package agent

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/host/internal/config"
	"github.com/flumewasm/flumewasm/host/internal/pipeline"
	"github.com/flumewasm/flumewasm/host/internal/stats"
)

// Start opens the channels, and starts the sinks and then the sources. After an error no event has moved.
func (a *Agent) Start() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.started.IsZero() || a.finished {
		return errors.New("an agent starts only once")
	}
	a.logWarnings(a.config)
	a.life.enter(stats.Starting)
	if err := a.startAdmin(); err != nil {
		return err
	}
	if err := a.openChannels(a.config); err != nil {
		return err
	}
	a.env.Tenants.Set(a.config.Tenants, a.logger, a.env.Stats)
	made, err := a.makeMissing()
	for _, r := range made {
		if err == nil {
			err = r.Prepare()
		}
	}
	if err != nil {
		return err
	}
	a.reportOrphans()
	for _, r := range made {
		r.Launch()
	}
	a.started, a.sweeper = time.Now(), time.AfterFunc(sweepInterval, a.sweep)
	a.life.enter(stats.Running)
	a.logger.Info("agent started", zap.Int("sources", len(a.sources)), zap.Int("channels", len(a.config.Channels)), zap.Int("sinks", len(a.sinks)))
	return nil
}

func (a *Agent) logWarnings(c *config.Config) {
	for _, line := range c.Warnings.Lines() {
		a.logger.Warn(line)
	}
}

// openChannels opens those that are not open.
func (a *Agent) openChannels(c *config.Config) error {
	for _, declared := range c.Channels {
		if a.env.Channel(declared.Name) != nil {
			continue
		}
		id := "channel." + declared.Name
		traffic := new(stats.Channel)
		opened, err := declared.Open(config.Hooks{Logger: a.logger.With(zap.String("component", id)), OnSync: traffic.Synced})
		if err != nil {
			return fmt.Errorf("%s: %w", id, err)
		}
		channels := map[string]*pipeline.Channel{declared.Name: pipeline.NewChannel(&a.env, declared.Name, opened, traffic)}
		maps.Copy(channels, a.env.Channels())
		a.env.SetChannels(channels)
	}
	return nil
}

type runner interface {
	Prepare() error
	Launch()
	AskToStop(deadline time.Time)
	Hurry()
	Wait() error
}

// makeMissing makes a runner for each sink, and then each source, that has none.
func (a *Agent) makeMissing() (made []runner, err error) {
	for _, declared := range a.config.Sinks {
		if a.sinks[declared.Name] == nil {
			sink, failure := pipeline.NewSink(&a.env, declared, a.seatOf(declared.Name))
			if err = errors.Join(err, failure); failure == nil {
				a.sinks[declared.Name], made = sink, append(made, sink)
			}
		}
	}
	for _, declared := range a.config.Sources {
		if a.sources[declared.Name] == nil {
			source, failure := pipeline.NewSource(&a.env, declared)
			if err = errors.Join(err, failure); failure == nil {
				a.sources[declared.Name], made = source, append(made, source)
			}
		}
	}
	return made, err
}

func (a *Agent) seatOf(sink string) *pipeline.Seat {
	declared := a.config.GroupOf(sink)
	if declared == nil {
		return nil
	}
	if a.groups[declared.Name] == nil {
		a.groups[declared.Name] = pipeline.NewGroup(declared)
	}
	return a.groups[declared.Name].Seat(slices.Index(declared.Sinks, sink))
}

const sweepInterval = pipeline.TenantIdle / 10

func (a *Agent) sweep() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, source := range a.sources {
		source.Sweep()
	}
	if !a.finished {
		a.sweeper.Reset(sweepInterval)
	}
}
