// Package reference writes schemas out for people.
package reference

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/config"
	"github.com/flumewasm/flumewasm/host/internal/plugin"
)

var kinds = []abi.Kind{abi.Source, abi.Interceptor, abi.Selector, abi.Sink}

// Sorted returns plugins in the order of the pipeline, and then by name.
func Sorted(plugins []abi.Plugin) []abi.Plugin {
	return slices.SortedFunc(slices.Values(plugins), func(a, b abi.Plugin) int {
		return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), cmp.Compare(a.Name, b.Name))
	})
}

// Text describes plugins for a terminal.
func Text(plugins []abi.Plugin) string {
	var parts []string
	for _, p := range plugins {
		var out strings.Builder
		fmt.Fprintf(&out, "%s %q\n  %s\n\n", p.Kind, p.Name, plugin.Printable(p.Help))
		writeOptions(&out, p.Options, "  ")
		var common []string
		for _, o := range config.Blocks()[string(p.Kind)] {
			common = append(common, o.Name)
		}
		fmt.Fprintf(&out, "\nEvery %s also takes: %s.\n", p.Kind, strings.Join(common, ", "))
		parts = append(parts, out.String())
	}
	return strings.Join(parts, "\n")
}

func writeOptions(out *strings.Builder, options []abi.Option, indent string) {
	for _, o := range options {
		fmt.Fprintf(out, "%s%s (%s)\n", indent, o.Name, plugin.Printable(strings.Join(append([]string{typeOf(o)}, traits(o)...), "; ")))
		if o.Help != "" {
			fmt.Fprintf(out, "%s    %s\n", indent, plugin.Printable(o.Help))
		}
		writeOptions(out, o.Options, indent+"    ")
	}
}

func typeOf(o abi.Option) string {
	name := string(o.Type)
	if o.Type == abi.TypeString && len(o.Choices) > 0 {
		var choices []string
		for _, choice := range o.Choices {
			choices = append(choices, strconv.Quote(choice))
		}
		name = strings.Join(choices, ", ")
	}
	switch {
	case o.Shape == abi.List && o.Type == abi.TypeBlock:
		return "block, repeatable"
	case o.Shape == abi.List:
		return "list of " + name
	case o.Shape == abi.Map:
		return "map of " + name
	case o.Shape == abi.MapOfLists:
		return "map of lists of " + name
	}
	return name
}

func traits(o abi.Option) (all []string) {
	if o.Required {
		all = append(all, "required")
	}
	for _, trait := range [][2]string{{"default", o.Default}, {"at least", o.Min}, {"at most", o.Max}} {
		if trait[1] != "" {
			all = append(all, trait[0]+" "+trait[1])
		}
	}
	return all
}
