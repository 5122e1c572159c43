package config

import (
	"runtime"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/plugin"
	"github.com/flumewasm/flumewasm/host/internal/stats"
)

// check lets each plugin judge its options, and looks at the config as a whole.
func (l *loader) check() {
	known, held := map[Fingerprint]bool{}, map[Fingerprint]bool{}
	if l.Running != nil {
		for _, c := range l.Running.allComponents() {
			known[c.Fingerprint] = true
			for _, g := range c.grants {
				held[g.key] = g.active
			}
		}
	}
	components := l.config.allComponents()
	failures := make([]error, len(components))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0) + 1)
	for i, c := range components {
		group.Go(func() error {
			failures[i] = l.configure(c, known)
			return nil
		})
	}
	_ = group.Wait() // each failure is kept by itself
	for i, c := range components {
		l.refuseOptions(c, failures[i])
		l.checkGrants(c, held)
	}
	l.checkKeys()
	if !l.Failed() {
		l.readIncludes(known)
		l.checkChannelsInUse()
	}
}

func (l *loader) configure(c *Component, known map[Fingerprint]bool) error {
	if c.flawed || known[c.Fingerprint] {
		return nil
	}
	account := plugin.NewAccount(zap.NewNop(), new(stats.Component), plugin.NewAllowance(c.Limits))
	instance, err := c.Spec(account, abi.Pairs(nil).AddString(abi.KeyChannelID, "unopened")).New(nil)
	if err == nil {
		instance.Close()
	}
	return err
}

const (
	pluginFailed   = "The plugin failed"
	unusablePlugin = "Unusable plugin"
)

// PluginFailed reports whether some mistake is a plugin's and not the config's.
func (r *Report) PluginFailed() bool {
	return slices.ContainsFunc(r.Diags, func(d *hcl.Diagnostic) bool { return d.Summary == pluginFailed || d.Summary == unusablePlugin })
}

func (r *Report) refuseOptions(c *Component, err error) {
	switch {
	case plugin.Dead(err):
		r.Errorf(c.options.Def, pluginFailed, "%s", sentence(err.Error()))
	case err != nil:
		r.refuse(c.options, c.schema, err, c.options.Def, "Invalid options")
	}
}

// checkGrants leaves out those that the running agent holds as they are: a folder that is away for now must not block a reload.
func (l *loader) checkGrants(c *Component, held map[Fingerprint]bool) {
	for _, g := range c.grants {
		if l.Resources != Unchecked && !held[g.key] {
			l.cannotUse(g.at, g.option, g.Check())
		}
	}
}

// cannotUse reports what is wrong with this machine, and perhaps not with the config.
func (l *loader) cannotUse(at hcl.Range, option string, err error) {
	switch {
	case err == nil || l.Resources == Unchecked:
	case l.Resources == Warning:
		l.Warnf(at, "Cannot use "+option+" now", "%s", sentence(err.Error()))
	default:
		l.Errorf(at, "Cannot use "+option, "%s", sentence(err.Error()))
	}
}

func (l *loader) checkChannelsInUse() {
	if len(l.config.Channels) == 0 {
		l.Warnf(hcl.Range{}, "Nothing to do", "The config has no channel.")
		l.Diags[len(l.Diags)-1].Subject = nil
	}
	var fed []string
	for _, s := range l.config.Sources {
		fed = append(fed, l.config.ChannelsOf(s)...)
	}
	for _, s := range l.config.Sinks {
		fed = append(fed, s.DeadLetter)
	}
	for _, c := range l.config.Channels {
		if !slices.Contains(fed, c.Name) {
			l.Warnf(c.options.Def, "Channel with no source", "Nothing in this config puts events into channel.%s.", c.Name)
		}
		if !slices.ContainsFunc(l.config.Sinks, func(s *Sink) bool { return s.Channel == c.Name }) {
			l.Warnf(c.options.Def, "Channel with no sink", "Nothing in this config takes events from channel.%s, so it will fill up.", c.Name)
		}
	}
}
