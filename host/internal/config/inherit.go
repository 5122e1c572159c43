package config

import (
	"slices"
	"strings"

	"go.uber.org/zap"
)

// Source returns the source of that name, or nil.
func (c *Config) Source(name string) *Source {
	return first(c.Sources, func(s *Source) bool { return s.Name == name })
}

// Sink returns the sink of that name, or nil.
func (c *Config) Sink(name string) *Sink {
	return first(c.Sinks, func(s *Sink) bool { return s.Name == name })
}

// Channel returns the channel of that name, or nil.
func (c *Config) Channel(name string) *Channel {
	return first(c.Channels, func(ch *Channel) bool { return ch.Name == name })
}

// GroupOf returns the group of a sink, or nil.
func (c *Config) GroupOf(sink string) *Group {
	return first(c.Groups, func(g *Group) bool { return slices.Contains(g.Sinks, sink) })
}

func first[T any](all []*T, matches func(*T) bool) *T {
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return all[i]
	}
	return nil
}

// Inherit trades with the config that c replaces: c gets what has not changed and may be running,
// and old is left with what can be closed. Sources and sinks that have changed must have stopped.
func (c *Config) Inherit(old *Config, logger *zap.Logger) {
	for _, s := range c.Sources {
		if was := old.Source(s.Name); was != nil {
			inherit(&s.Component, &was.Component)
			if s.Processing.Fingerprint == was.Processing.Fingerprint {
				s.Processing, was.Processing = was.Processing, s.Processing
			}
		}
	}
	for _, s := range c.Sinks {
		if was := old.Sink(s.Name); was != nil {
			inherit(&s.Component, &was.Component)
		}
	}
	places := map[string]**Tenant{}
	for i, t := range old.Tenants {
		places[t.Name] = &old.Tenants[i]
	}
	for i, t := range c.Tenants {
		if was := places[t.Name]; was != nil {
			inheritTenant(&c.Tenants[i], was, logger)
		}
	}
}

func inherit(next, old **Component) {
	if (*next).Fingerprint == (*old).Fingerprint {
		*next, *old = *old, *next
	} else {
		(*next).adopt(*old)
	}
}

func inheritTenant(next, old **Tenant, logger *zap.Logger) {
	t, was := *next, *old
	if t.Broken != nil && was.Broken == nil && was.options.Written("include") {
		logger.Error("the tenant's file has a mistake; its last good version runs on",
			zap.String("component", t.ID()), zap.String("mistakes", strings.Join(t.Broken.Lines(), " | ")))
		for _, c := range was.Interceptors[len(was.Interceptors)-was.included:] {
			c.module.Retain()
			t.Interceptors = append(t.Interceptors, c)
		}
		t.included, t.Broken = was.included, nil
		t.seal()
	}
	if t.Fingerprint == was.Fingerprint && t.Broken == nil {
		*next, *old = was, t
	}
}

// IDs returns those of every component and tenant.
func (c *Config) IDs() map[string]bool {
	ids := map[string]bool{}
	for _, component := range c.allComponents() {
		ids[component.ID] = true
	}
	for _, t := range c.Tenants {
		ids[t.ID()] = true
	}
	return ids
}

// ChannelsOf returns every channel that a source may put into, for dead letters too.
func (c *Config) ChannelsOf(s *Source) []string {
	channels := append(slices.Clip(s.Channels), s.Processing.DeadLetter)
	for _, component := range s.Processing.Components() {
		channels = append(channels, component.DeadLetter)
	}
	for _, t := range c.Tenants {
		if s.Processing.TenantHeader != "" && (s.Processing.Tenant == "" || s.Processing.Tenant == t.Name) {
			channels = append(channels, t.DeadLetter)
		}
	}
	slices.Sort(channels)
	return slices.DeleteFunc(slices.Compact(channels), func(name string) bool { return name == "" })
}
