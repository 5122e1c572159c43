package agent

import (
	"slices"

	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/host/internal/config"
	"github.com/flumewasm/flumewasm/host/internal/stats"
)

// Status is an agent's state at one moment, in the order of its config.
type Status struct {
	Sources  []SourceStatus
	Channels []ChannelStatus
	Sinks    []SinkStatus
	Tenants  []TenantStatus
}

// SourceStatus counts what the source put, and what its processor made of that.
type SourceStatus struct {
	stats.Snapshot
	Stages      []stats.Snapshot // its interceptors, then its selector
	Channels    []string
	DeadLetters []string // the other channels that it may put into
}

// ChannelStatus has zero Stats while the channel is not open.
type ChannelStatus struct {
	Name, Type string
	channel.Stats
}

// SinkStatus counts what the sink took.
type SinkStatus struct {
	stats.Snapshot
	Channel, DeadLetter, Group string
}

// TenantStatus counts a tenant's events from all sources.
type TenantStatus struct {
	stats.Snapshot
	Stages []stats.Snapshot
}

// layout is a Status with no counts, which spares Status the agent's lock.
type layout Status

func layOut(c *config.Config) *layout {
	var l layout
	stages := func(components []*config.Component) (all []stats.Snapshot) {
		for _, component := range components {
			all = append(all, stats.Snapshot{Identity: component.Identity})
		}
		return all
	}
	for _, s := range c.Sources {
		others := slices.DeleteFunc(c.ChannelsOf(s), func(name string) bool { return slices.Contains(s.Channels, name) })
		l.Sources = append(l.Sources, SourceStatus{stats.Snapshot{Identity: s.Identity}, stages(s.Processing.Components()), s.Channels, others})
	}
	for _, ch := range c.Channels {
		l.Channels = append(l.Channels, ChannelStatus{Name: ch.Name, Type: ch.Type})
	}
	for _, s := range c.Sinks {
		status := SinkStatus{Snapshot: stats.Snapshot{Identity: s.Identity}, Channel: s.Channel, DeadLetter: s.DeadLetter}
		if group := c.GroupOf(s.Name); group != nil {
			status.Group = group.Name
		}
		l.Sinks = append(l.Sinks, status)
	}
	for _, t := range c.Tenants {
		l.Tenants = append(l.Tenants, TenantStatus{stats.Snapshot{Identity: t.Identity()}, stages(t.Interceptors)})
	}
	return &l
}

// Status never waits for a reload or a stop, and works after Stop.
func (a *Agent) Status() (status Status) {
	l := a.layout.Load()
	now := func(s stats.Snapshot) stats.Snapshot { return a.env.Stats.Component(s.Identity).Snapshot() }
	all := func(stages []stats.Snapshot) (filled []stats.Snapshot) {
		for _, s := range stages {
			filled = append(filled, now(s))
		}
		return filled
	}
	for _, s := range l.Sources {
		s.Snapshot, s.Stages = now(s.Snapshot), all(s.Stages)
		status.Sources = append(status.Sources, s)
	}
	for _, c := range l.Channels {
		if open := a.env.Channel(c.Name); open != nil {
			c.Stats = open.Stats()
		}
		status.Channels = append(status.Channels, c)
	}
	for _, s := range l.Sinks {
		s.Snapshot = now(s.Snapshot)
		status.Sinks = append(status.Sinks, s)
	}
	for _, t := range l.Tenants {
		status.Tenants = append(status.Tenants, TenantStatus{now(t.Snapshot), all(t.Stages)})
	}
	return status
}
