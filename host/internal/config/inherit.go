package config

import (
	"strings"

	"go.uber.org/zap"
)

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
