package flume

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/flumewasm/flumewasm/host/internal/options"
)

// component is a part of a Flume agent, and the block that it becomes. Reading a property marks it as used.
type component struct {
	*block
	agent       *agent
	name        string    // in Flume
	declared    *property // the list that names it
	properties  []*property
	asked       []string
	hostHeaders []string // that the templates of a sink need
	addresses   []string // of a source that listens on several
}

// converter fills in the block of one type of component.
type converter func(*component)

// find returns a property that has a value, or nil. Flume ignores one that is empty.
func (c *component) find(name string) *property {
	c.asked = append(c.asked, name)
	var found *property
	for _, p := range c.properties {
		if p.value != "" && (p.name == name || strings.EqualFold(p.name, name) && (found == nil || found.name != name)) {
			found = p
		}
	}
	if found != nil && !found.used {
		if found.used = true; found.name != name {
			c.warn(found, "Flume reads only the spelling %s, but it applies here", name)
		}
	}
	return found
}

// first returns the first that is set of a property's names.
func (c *component) first(names ...string) *property {
	for _, name := range names {
		if p := c.find(name); p != nil {
			return p
		}
	}
	return nil
}

func (c *component) get(name, absent string) string {
	if p := c.find(name); p != nil {
		return p.value
	}
	return absent
}

// require is get for a property that the component cannot do without. Any of names will do.
func (c *component) require(names ...string) string {
	if p := c.first(names...); p != nil {
		return p.value
	}
	c.disable(nil, "it has no %s", names[0])
	return ""
}

// choice returns, in lower case, a property on which the conversion depends.
func (c *component) choice(name, absent string) string {
	value := c.get(name, absent)
	if hasVariable(value) {
		c.disable(c.find(name), "what it becomes depends on this value, so write the value itself")
		value = absent
	}
	return strings.ToLower(value)
}

func (c *component) enabled(name string) bool {
	value := c.choice(name, "false")
	if _, err := asBool(value); err != nil {
		c.warn(c.find(name), "%v", err)
	}
	return value == "true"
}

// under returns the properties below a prefix, by the rest of their names.
func (c *component) under(prefix string) map[string]*property {
	found := map[string]*property{}
	for _, p := range c.properties {
		if rest, ok := cutPrefix(p.name, prefix+"."); ok && p.value != "" {
			found[rest] = p
		}
	}
	return found
}

func cutPrefix(name, prefix string) (rest string, ok bool) {
	if len(name) < len(prefix) || !strings.EqualFold(name[:len(prefix)], prefix) {
		return name, false
	}
	return name[len(prefix):], true
}

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// copy converts properties to the options of the same names in snake case, without their prefixes.
func (c *component) copy(convert format, names ...string) {
	for _, name := range names {
		option := wordStart.ReplaceAllString(name[strings.LastIndexByte(name, '.')+1:], "${1}_$2")
		c.rename(convert, name, strings.ToLower(strings.ReplaceAll(option, "-", "_")))
	}
}

func (c *component) rename(convert format, name, option string) {
	p := c.find(name)
	if p == nil {
		return
	}
	value, err := convert(p.value)
	if value != nil {
		c.set(option, value)
	}
	switch {
	case errors.As(err, new(blocker)):
		c.disable(p, "%v", err)
	case err != nil && value == nil:
		c.warn(p, "left out: %v", err)
	case err != nil:
		c.warn(p, "%v", err)
	}
}

// need is rename for a property that the component cannot do without.
func (c *component) need(convert format, name, option string) {
	if c.require(name) != "" {
		c.rename(convert, name, option)
	}
}

// omit leaves properties out with a reason. A name that ends in a dot stands for all below it.
func (c *component) omit(reason string, names ...string) {
	for _, p := range c.properties {
		if !p.used && slices.ContainsFunc(names, func(name string) bool {
			rest, ok := cutPrefix(p.name, name)
			return ok && (rest == "" || strings.HasSuffix(name, "."))
		}) {
			p.used = true
			c.warn(p, "left out: %s", reason)
		}
	}
}

// finish reports what no converter has read.
func (c *component) finish() {
	for _, p := range c.properties {
		for _, remark := range unique(p.remarks) {
			c.warn(p, "%s", remark)
		}
		p.remarks = nil
		hint := options.Suggest(p.name, c.asked)
		switch {
		case p.used:
		case p.value == "":
			c.warn(p, "left out, as in Flume, because it has no value")
		case slices.ContainsFunc(c.asked, func(name string) bool { return strings.EqualFold(name, p.name) }):
			c.warn(p, "left out: another spelling of it is set too")
		case strings.HasPrefix(hint, "Did you mean"):
			c.warn(p, "left out: there is no such property. %s", hint)
		default:
			c.warn(p, "left out: it has no equivalent, or does not apply to this component as it is set up")
		}
	}
}

// warn comments on the block and tells the operator. Without a property it is about the component.
func (c *component) warn(p *property, format string, args ...any) {
	subject, line := c.name, 0
	if p != nil {
		subject, line = p.String(), p.line
	} else if at := cmp.Or(append(slices.Clip(c.properties), c.declared)...); at != nil {
		line = at.line
	}
	c.agent.warn(c.block, line, subject+": "+fmt.Sprintf(format, args...))
}

// disable turns the block into a comment.
func (c *component) disable(p *property, format string, args ...any) {
	c.disabled = true
	c.warn(p, "the %s is commented out: %s", c.kind, fmt.Sprintf(format, args...))
}

// setOr is rename for a property whose default in Flume is not ours.
func (c *component) setOr(convert format, name, option string, absent any) {
	if c.rename(convert, name, option); c.option(option) == nil && !isZero(c.get(name, "")) {
		c.set(option, absent)
	}
}

// spelling returns the one of a property's names that is set, or else the first.
func (c *component) spelling(names ...string) string {
	for _, name := range names {
		if c.find(name) != nil {
			return name
		}
	}
	return names[0]
}
