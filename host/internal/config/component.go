package config

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/options"
	"github.com/flumewasm/flumewasm/host/internal/plugin"
	"github.com/flumewasm/flumewasm/host/internal/resource"
	"github.com/flumewasm/flumewasm/host/internal/stats"
)

// Host is what an agent brings to a load.
type Host struct {
	Runtime *plugin.Runtime
	BuiltIn *plugin.Module
	Kinds   []resource.Kind
	Facts   abi.Pairs // those that are the same for every component
	Logger  *zap.Logger

	// Resources says what a grant that would not work now, such as a missing folder, counts as.
	Resources Severity
	// Running is the config that this one is to replace, or nil.
	Running *Config
}

// Severity is how much a finding matters.
type Severity int

// The severities.
const (
	Mistake Severity = iota
	Warning
	Unchecked
)

// Component is one use of a plugin.
type Component struct {
	stats.Identity
	Name        string
	Plugin      *abi.Plugin // nil in a config with mistakes
	Limits      plugin.Limits
	OnError     OnError
	DeadLetter  string // a channel, or ""
	Fingerprint Fingerprint

	module  *Module
	shared  bool
	schema  []abi.Option // the plugin's, with the settings of its grants
	options *options.Block
	facts   abi.Pairs
	grants  []*grant
	flawed  bool
}

// use is the place in the pipeline of the block that is being read.
type use struct {
	by       *author
	kind     abi.Kind
	id, name string
	host     []abi.Option
	others   []string // nested blocks that the caller reads
}

// readComponent always returns a component, so that the mistakes around a flawed one are found too.
func (l *loader) readComponent(u use, block *hclsyntax.Block) *Component {
	c := &Component{Name: u.name, Identity: stats.Identity{ID: u.id, Kind: string(u.kind), Type: block.Labels[0]}}
	mistakes := len(u.by.Diags)
	if c.module, c.Plugin = l.resolve(u.by, u.kind, block); c.Plugin == nil {
		c.options, c.flawed = u.by.Decode(withOnly(block, u.host), u.host), true
		return c
	}
	c.module.Retain()
	schema, err := Schema(c.Plugin, l.Kinds)
	if err != nil {
		u.by.Errorf(block.LabelRanges[0], unusablePlugin, "%s", sentence(err.Error()))
	}
	c.schema, c.options = schema, u.by.Decode(block, slices.Concat(schema, u.host), u.others...)
	u.by.readData(c.options, schema)
	if !u.by.Diags[mistakes:].HasErrors() {
		l.readGrants(u.by, c, []*options.Block{c.options}, c.Plugin.Options, "")
	}
	builtIn := c.module.options == nil // no plugin block names it
	c.shared, c.flawed = !builtIn, u.by.Diags[mistakes:].HasErrors()
	c.Limits = overlay(overlay(defaultLimits(u.kind, builtIn), c.module.options.Block("limits")), c.options.Block("limits"))
	c.facts = slices.Clip(l.Facts).AddString(abi.KeyName, u.name)
	return c
}

// withOnly leaves out of a block whatever schema does not name.
func withOnly(block *hclsyntax.Block, schema []abi.Option) *hclsyntax.Block {
	known := *block
	known.Body = &hclsyntax.Body{Attributes: hclsyntax.Attributes{}}
	for _, o := range schema {
		if attribute := block.Body.Attributes[o.Name]; attribute != nil {
			known.Body.Attributes[o.Name] = attribute
		}
	}
	return &known
}

// readData replaces the file names of data options with the files' bytes.
func (by *author) readData(block *options.Block, schema []abi.Option) {
	for _, o := range schema {
		for _, value := range block.Values(o.Name) {
			switch o.Type {
			case abi.TypeBlock:
				by.readData(value.Block, o.Options)
			case abi.TypeData:
				content, err := by.read(value.Text, by.maxData)
				if value.Text = string(content); err != nil {
					by.Errorf(value.Range, "Invalid "+o.Name, "%s", sentence(err.Error()))
				}
			}
		}
	}
}

// readOnError settles what happens to the component's bad events. inherited is the dead-letter channel around it.
func (r *Report) readOnError(c *Component, inherited string) {
	c.OnError, c.DeadLetter = OnError(c.options.Text("on_error")), inherited
	if c.options.Written("dead_letter") {
		c.DeadLetter = c.options.Text("dead_letter")
	}
	switch {
	case c.OnError == "" && c.DeadLetter == "":
		c.OnError = Retry
	case c.OnError == "":
		c.OnError = DeadLetter
	case c.OnError == DeadLetter && c.DeadLetter == "" && c.Tenant == "" && !c.options.Written("dead_letter"):
		r.Errorf(c.options.Range("on_error"), "No dead-letter channel", "Add dead_letter = channel.NAME here, or in the source or agent block.")
	case c.OnError != DeadLetter && c.options.Written("dead_letter"):
		r.Errorf(c.options.Range("dead_letter"), "Unused dead_letter", "With on_error = %q nothing goes there. Remove one of the two.", c.OnError)
	}
	if c.OnError != DeadLetter {
		c.DeadLetter = ""
	}
}

// seal fixes the fingerprint, once everything else is set.
func (c *Component) seal(more ...any) {
	if c.flawed {
		return
	}
	encoded := c.options.Encode(c.schema, func(g resource.Grant) abi.Pairs { return g.(*grant).key[:] })
	c.Fingerprint = fingerprint(c.Identity, c.module.SHA256, c.Plugin.Name, c.Limits, c.OnError, c.DeadLetter,
		fingerprintBytes(encoded), string(c.facts), more)
}

// Spec returns what makes instances of the component. facts are those that only a running agent knows.
func (c *Component) Spec(account *plugin.Account, facts abi.Pairs) *plugin.Spec {
	return &plugin.Spec{
		Module: c.module.Module, Plugin: c.Plugin, Limits: c.Limits, Shared: c.shared, Account: account,
		Facts:   slices.Concat(c.facts, facts),
		Options: func(bind func(resource.Grant) abi.Pairs) abi.Pairs { return c.options.Encode(c.Plugin.Options, bind) },
	}
}

// Logger returns a logger that names the component.
func (c *Component) Logger(base *zap.Logger) *zap.Logger {
	return base.With(zap.String("component", c.ID), zap.String("plugin", c.Type))
}

func (c *Component) close() error {
	if c.Plugin != nil {
		defer c.module.Release()
	}
	return c.Deactivate()
}
