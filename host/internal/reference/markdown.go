package reference

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/config"
)

// sharedBlocks are described once, as many components have them.
type sharedBlocks map[string][]abi.Option

var cell = strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`)

// Markdown returns the component reference: the agent's own blocks, and plugins with their options as config.Schema gives them.
func Markdown(plugins []abi.Plugin) string {
	var out strings.Builder
	out.WriteString("# Component reference\n\n`make docs` generates this page from the schemas. [Configuration](configuration.md) explains the types.\n\n")
	for _, kind := range kinds {
		var links []string
		for _, p := range Sorted(plugins) {
			if p.Kind == kind {
				links = append(links, fmt.Sprintf("[%s](#%s-%[1]s)", p.Name, kind))
			}
		}
		fmt.Fprintf(&out, "- **%ss**: %s\n", kind, strings.Join(links, ", "))
	}
	blocks, shared := config.Blocks(), sharedBlocks{"limits": nil, "auth": nil}
	out.WriteString("\n## The agent's blocks\n")
	for _, header := range slices.Sorted(maps.Keys(blocks)) {
		if !slices.Contains(kinds, abi.Kind(header)) {
			fmt.Fprintf(&out, "\n### %s\n", header)
			shared.writeTable(&out, blocks[header])
		}
	}
	for _, kind := range kinds {
		fmt.Fprintf(&out, "\n## Every %s\n", kind)
		shared.writeTable(&out, blocks[string(kind)])
		for _, p := range Sorted(plugins) {
			if p.Kind == kind {
				fmt.Fprintf(&out, "\n### %s %q\n\n%s\n", kind, p.Name, cell.Replace(p.Help))
				shared.writeTable(&out, p.Options)
			}
		}
	}
	out.WriteString("\n## Shared blocks\n")
	for _, name := range slices.Sorted(maps.Keys(shared)) {
		fmt.Fprintf(&out, "\n### %s\n", name)
		sharedBlocks{}.writeTable(&out, shared[name])
	}
	return out.String()
}

func (s sharedBlocks) writeTable(out *strings.Builder, options []abi.Option) {
	if len(options) > 0 {
		out.WriteString("\n| option | type | meaning |\n|---|---|---|\n")
		s.writeRows(out, options, "")
	}
}

func (s sharedBlocks) writeRows(out *strings.Builder, options []abi.Option, prefix string) {
	for _, o := range options {
		kind := cell.Replace(strings.Join(append([]string{typeOf(o)}, traits(o)...), "; "))
		known, isShared := s[o.Name]
		if isShared = isShared && o.Type == abi.TypeBlock && (known == nil || reflect.DeepEqual(known, o.Options)); isShared {
			s[o.Name], kind = o.Options, fmt.Sprintf("[block](#%s)", o.Name)
		}
		fmt.Fprintf(out, "| `%s%s` | %s | %s |\n", prefix, o.Name, kind, cell.Replace(o.Help))
		if !isShared {
			s.writeRows(out, o.Options, prefix+o.Name+".")
		}
	}
}
