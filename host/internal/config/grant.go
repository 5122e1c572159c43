package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/options"
	"github.com/flumewasm/flumewasm/host/internal/resource"
)

// grant is a resource.Grant that can pass from a component to its successor.
type grant struct {
	resource.Grant
	key    Fingerprint // equal for grants that are interchangeable
	option string
	value  string
	at     hcl.Range
	active bool
	closed bool
}

// Close may be called twice.
func (g *grant) Close() error {
	if g.closed {
		return nil
	}
	g.closed = true
	return g.Grant.Close()
}

func kindOf(kinds []resource.Kind, o *abi.Option) *resource.Kind {
	if i := slices.IndexFunc(kinds, func(k resource.Kind) bool { return k.Type == o.Type }); i >= 0 {
		return &kinds[i]
	}
	return nil
}

func settingsOf(kinds []resource.Kind, o *abi.Option) []abi.Option {
	if kind := kindOf(kinds, o); kind != nil && kind.Options != nil {
		return kind.Options(o)
	}
	return nil
}

// Schema returns a plugin's options as an operator sees them: with the host's settings beside each grant.
func Schema(p *abi.Plugin, kinds []resource.Kind) ([]abi.Option, error) {
	return withSettings(p.Options, kinds)
}

func withSettings(own []abi.Option, kinds []resource.Kind) (schema []abi.Option, err error) {
	named := func(name string) func(abi.Option) bool { return func(o abi.Option) bool { return o.Name == name } }
	for _, o := range own {
		if o.Options, err = withSettings(o.Options, kinds); err != nil {
			return own, err
		}
		if kind := kindOf(kinds, &o); kind == nil || !kind.Implicit {
			schema = append(schema, o)
		}
		for _, setting := range settingsOf(kinds, &o) {
			if slices.ContainsFunc(own, named(setting.Name)) {
				return own, fmt.Errorf("the plugin has an option %q, which is the agent's setting for its %s %q", setting.Name, o.Type, o.Name)
			}
			if !slices.ContainsFunc(schema, named(setting.Name)) {
				schema = append(schema, setting)
			}
		}
	}
	return schema, nil
}

// readGrants makes the grants of the last of blocks. A setting that it lacks comes from the blocks around it.
func (l *loader) readGrants(by *author, c *Component, blocks []*options.Block, schema []abi.Option, path string) {
	block := blocks[len(blocks)-1]
	for i := range schema {
		o := &schema[i]
		kind := kindOf(l.Kinds, o)
		if kind != nil && kind.Implicit {
			block.Imply(o.Name)
		}
		for _, value := range block.Values(o.Name) {
			switch {
			case value.Block != nil:
				l.readGrants(by, c, append(slices.Clip(blocks), value.Block), o.Options, path+o.Name+".")
			case kind == nil:
			case c.module.options != nil && !slices.Contains(c.module.options.List("allow"), string(o.Type)):
				by.Errorf(value.Range, "Resource not allowed", "The option %s gives the plugin a %s. To agree, add %[2]q to allow = [...] in the plugin block on line %d.",
					o.Name, o.Type, c.module.options.Def.Start.Line)
			default:
				l.readGrant(by, c, blocks, o, value, path+o.Name)
			}
		}
	}
}

func (l *loader) readGrant(by *author, c *Component, blocks []*options.Block, o *abi.Option, value *options.Value, path string) {
	block, schema := blocks[len(blocks)-1], settingsOf(l.Kinds, o)
	var settings abi.Pairs
	for _, setting := range schema {
		from := block
		for _, outer := range blocks {
			if outer.Written(setting.Name) {
				from = outer
			}
		}
		encoded := from.Encode([]abi.Option{setting}, nil)
		if encoded == nil && setting.Shape == abi.Map && from.Written(setting.Name) {
			encoded = encoded.Add(setting.Name, nil) // or tokens = {} would read as no tokens, which admits everyone
		}
		settings = append(settings, encoded...)
	}
	made, err := kindOf(l.Kinds, o).New(resource.Request{
		Option: o, Value: value.Text, Settings: settings,
		Owner: fmt.Sprintf("%s %q %q", c.Kind, c.Type, c.Name), Logger: c.Logger(l.Logger),
	})
	if err != nil {
		by.refuse(block, schema, err, value.Range, "Invalid "+o.Name)
		return
	}
	g := &grant{Grant: made, option: path, value: value.Text, at: value.Range,
		key: fingerprint(c.ID, path, o.Type, o.Writable, o.Choices, value.Text, fingerprintBytes(settings))}
	value.Grant, c.grants = g, append(c.grants, g)
}

// Activate makes the component's resources ready, by binding sockets, say. It may be called again after an error.
func (c *Component) Activate() error {
	for _, g := range c.grants {
		if !g.active {
			if err := g.Activate(); err != nil {
				return fmt.Errorf("%s: %w", g.option, err)
			}
			g.active = true
		}
	}
	return nil
}

// Deactivate closes the resources of a component that has stopped for good.
func (c *Component) Deactivate() (err error) {
	for _, g := range c.grants {
		err = errors.Join(err, g.Close())
	}
	return err
}

// adopt takes over those of a stopped predecessor's grants that are the same as its own, sockets and all.
func (c *Component) adopt(old *Component) {
	for _, g := range c.grants {
		if i := slices.IndexFunc(old.grants, func(o *grant) bool { return o.active && o.key == g.key }); i >= 0 && !g.active {
			g.Grant, old.grants[i].Grant = old.grants[i].Grant, g.Grant
			g.active, old.grants[i].active = true, false
		}
	}
}

func (c *Component) authenticates() bool {
	return slices.ContainsFunc(c.grants, func(g *grant) bool {
		a, ok := g.Grant.(resource.Authenticator)
		return ok && a.Authenticates()
	})
}
