package flume

import (
	"slices"
	"strings"
)

// part moves the properties below a prefix to a component of their own, which writes to the same block.
func (c *component) part(prefix string) *component {
	part := &component{block: c.block, agent: c.agent, name: c.name, declared: c.declared}
	c.properties = slices.DeleteFunc(c.properties, func(p *property) bool {
		rest, ok := cutPrefix(p.name, prefix+".")
		if ok {
			p.name, part.properties = rest, append(part.properties, p)
		}
		return ok
	})
	return part
}

// members moves each name of a list such as "interceptors = i1 i2", with its properties, to a component and block of its own.
func (c *component) members(kind string) (members []*component) {
	list, rest := c.find(kind), c.part(kind)
	names := words(list)
	groups, declared := byFirstName(rest.properties), map[string]bool{}
	for _, name := range names {
		declared[name] = true
	}
	for _, name := range unique(names) {
		member := &component{block: &block{}, agent: c.agent, name: name, declared: list}
		for _, p := range groups[strings.ToLower(name)] {
			if first, after, _ := strings.Cut(p.name, "."); !p.claimed && (first == name || !declared[first]) {
				if p.name, p.claimed, member.properties = after, true, append(member.properties, p); first != name {
					p.remarks = append(p.remarks, "Flume reads only the spelling "+name+", but it applies here")
				}
			}
		}
		members = append(members, member)
	}
	if len(members) < len(names) {
		c.warn(list, "a name that is listed twice counts once")
	}
	for _, p := range rest.properties {
		if first, _, _ := strings.Cut(p.name, "."); !p.claimed {
			c.warn(p, "left out, as in Flume, because the list of %s does not name %s", kind, first)
		}
		p.claimed = false
	}
	return members
}

// words also splits at commas, which Flume does not allow but people write.
func words(list *property) []string {
	if list == nil {
		return nil
	}
	return strings.Fields(strings.ReplaceAll(list.value, ",", " "))
}

func unique[T comparable](all []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool {
		repeated := seen[v]
		seen[v] = true
		return repeated
	})
}
