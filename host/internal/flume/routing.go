package flume

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
)

func convertSelector(source *component, channels []*channel) {
	c := source.part("selector")
	if len(c.properties) == 0 {
		return
	}
	c.block = source.add("selector", "")
	own := func(list *property) []link {
		return links(slices.DeleteFunc(c.channelsOf(list), func(ch *channel) bool {
			if !slices.Contains(channels, ch) {
				c.warn(list, "%s is left out: it is not one of the source's channels", ch.name)
			}
			return !slices.Contains(channels, ch)
		}))
	}
	converted := c.convertAs(map[string]converter{
		"replicating":    func(c *component) { setLinks(c, "optional", own(c.find("optional"))) },
		"multiplexing":   func(c *component) { multiplexing(c, own) },
		"load_balancing": func(c *component) { c.copy(asChoice("round_robin", "random"), "policy") },
	}, "replicating")
	if c.finish(); !converted || c.disabled {
		source.disable(nil, "without its selector, every event would go to every channel")
	}
}

func setLinks(c *component, option string, links []link) {
	if len(links) > 0 {
		c.set(option, links)
	}
}

func multiplexing(c *component, own func(*property) []link) {
	c.set("header", c.get("header", "flume.selector.header"))
	for _, option := range []string{"mapping", "optional"} {
		routes, lists := map[string][]link{}, c.under(option)
		for _, value := range slices.Sorted(maps.Keys(lists)) {
			lists[value].used = true
			if channels := own(lists[value]); len(channels) > 0 {
				routes[value] = channels
			}
		}
		if len(routes) > 0 {
			c.set(option, routes)
		}
	}
	if setLinks(c, "default", own(c.find("default"))); len(c.attributes) == 1 {
		c.disable(nil, "it sends no event to any channel")
	}
}

func (a *agent) convertGroup(c *component) *block {
	c.open("sink_group")
	var sinks []*component
	list := c.find("sinks")
	for _, name := range unique(words(list)) {
		switch sink := lookUp(c, list, "sink", a.sinks, name); {
		case sink == nil:
		case sink.disabled:
			c.warn(list, "%s is left out, as that sink is", name)
		case a.groupOf[sink] != "":
			c.warn(list, "%s is left out: it is in the group %s already", name, a.groupOf[sink])
		default:
			sinks, a.groupOf[sink] = append(sinks, sink), c.name
		}
	}
	c.set("sinks", []link(nil))
	processor := c.part("processor")
	if !processor.convertAs(map[string]converter{
		"failover":     func(c *component) { failover(c, sinks) },
		"load_balance": func(c *component) { loadBalance(c, sinks) },
		"default":      func(c *component) { c.kind = "" },
	}, "default") || c.kind == "" {
		c.warn(list, "there is no group: each sink takes from its channel by itself")
	} else if len(sinks) == 0 {
		c.disable(nil, "it has no sinks")
	}
	var members []link
	for _, sink := range sinks {
		if members = append(members, sink.link()); sink.option("channel") != sinks[0].option("channel") && !c.disabled && c.kind != "" {
			c.disable(list, "the sinks of a group must share a channel, so each takes from its own by itself")
		}
	}
	c.set("sinks", members)
	processor.finish()
	c.finish()
	return c.block
}

// failover sorts sinks by priority. As in Flume, those without one come behind those from 0 up.
func failover(c *component, sinks []*component) {
	priorities, taken := map[*component]int64{}, map[int64]bool{}
	for _, sink := range sinks {
		priorities[sink] = -1
		if p := c.find("priority." + sink.name); p != nil {
			n, err := strconv.ParseInt(p.value, 10, 64)
			if err != nil {
				n = math.MinInt64
				c.warn(p, "it is not a whole number, so the sink comes last")
			} else if taken[n] {
				c.warn(p, "another sink has this priority: Flume uses only one of them, but here both are used, in the order listed")
			}
			priorities[sink], taken[n] = n, true
		}
	}
	slices.SortStableFunc(sinks, func(x, y *component) int { return cmp.Compare(priorities[y], priorities[x]) })
	longestRest(c, "maxpenalty", sinks)
}

func loadBalance(c *component, sinks []*component) {
	c.copy(asChoice("round_robin", "random"), "selector")
	if c.find("backoff") != nil && !c.enabled("backoff") {
		c.warn(c.find("backoff"), "left out: a sink that fails always rests, for up to its max_backoff")
	}
	longestRest(c, "selector.maxTimeOut", sinks)
}

// longestRest moves a group's setting to its sinks.
func longestRest(c *component, name string, sinks []*component) {
	const option = "max_backoff"
	if c.rename(asMillis(100), name, option); c.option(option) != nil {
		for _, sink := range sinks {
			sink.set(option, c.option(option))
		}
		c.unset(option)
	}
}
