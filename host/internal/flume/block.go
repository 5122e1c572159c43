package flume

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/flumewasm/flumewasm/host/internal/plugin"
)

// block is a block of the output. One with no kind is only its comments.
type block struct {
	kind       string
	labels     []string
	comments   []string
	attributes []attribute
	blocks     []*block
	disabled   bool // written as a comment, for the operator to finish
}

// attribute has a string, int64, bool or link, or a slice or map of them.
type attribute struct {
	name  string
	value any
}

// link is a reference such as channel.disk.
type link struct{ kind, name string }

func (b *block) set(name string, value any) {
	if i := slices.IndexFunc(b.attributes, func(a attribute) bool { return a.name == name }); i >= 0 {
		b.attributes[i].value = value
	} else {
		b.attributes = append(b.attributes, attribute{name, value})
	}
}

func (b *block) unset(name string) {
	b.attributes = slices.DeleteFunc(b.attributes, func(a attribute) bool { return a.name == name })
}

// option returns what has been set, or nil.
func (b *block) option(name string) any {
	if i := slices.IndexFunc(b.attributes, func(a attribute) bool { return a.name == name }); i >= 0 {
		return b.attributes[i].value
	}
	return nil
}

func (b *block) add(kind string, labels ...string) *block {
	inner := &block{kind: kind, labels: labels}
	b.blocks = append(b.blocks, inner)
	return inner
}

// writer turns blocks into HCL.
type writer struct{ variables []variable }

func (w writer) file(fill func(*hclwrite.Body)) []byte {
	file := hclwrite.NewEmptyFile()
	fill(file.Body())
	return file.Bytes()
}

func (w writer) content(body *hclwrite.Body, b *block) {
	for _, a := range b.attributes {
		body.SetAttributeRaw(a.name, w.value(a.value))
	}
	for i, inner := range b.blocks {
		if i > 0 || len(b.attributes) > 0 {
			body.AppendNewline()
		}
		for _, text := range inner.comments {
			comment(body, wrap(plugin.Printable(text))...)
		}
		switch {
		case inner.kind == "":
		case inner.disabled:
			text := w.file(func(body *hclwrite.Body) { w.block(body, inner) })
			comment(body, strings.Split(strings.TrimSpace(string(text)), "\n")...)
		default:
			w.block(body, inner)
		}
	}
}

func (w writer) block(body *hclwrite.Body, b *block) {
	if len(b.attributes)+len(b.blocks) > 0 {
		w.content(body.AppendNewBlock(b.kind, b.labels).Body(), b)
		return
	}
	empty := hclwrite.NewBlock(b.kind, b.labels).BuildTokens(nil)
	body.AppendUnstructuredTokens(slices.Delete(empty, len(empty)-3, len(empty)-2)) // the newline within {}
}

func comment(body *hclwrite.Body, lines ...string) {
	for _, line := range lines {
		body.AppendUnstructuredTokens(hclwrite.Tokens{token(hclsyntax.TokenComment, strings.TrimSpace("# "+line)+"\n")})
	}
}

func wrap(text string) (lines []string) {
	const width = 110
	for indent := ""; ; indent = "  " {
		end := strings.LastIndexByte(text[:min(len(text), width)], ' ')
		if end < width/2 && len(text) > width {
			if end = strings.IndexByte(text[width:], ' '); end >= 0 {
				end += width
			}
		}
		if len(text) <= width || end < 0 {
			return append(lines, indent+text)
		}
		lines, text = append(lines, indent+text[:end]), text[end+1:]
	}
}

func token(kind hclsyntax.TokenType, text string) *hclwrite.Token {
	return &hclwrite.Token{Type: kind, Bytes: []byte(text)}
}

func (w writer) value(value any) hclwrite.Tokens {
	switch v := value.(type) {
	case bool:
		return hclwrite.TokensForValue(cty.BoolVal(v))
	case int64:
		return hclwrite.TokensForValue(cty.NumberIntVal(v))
	case link:
		return hclwrite.TokensForTraversal(hcl.Traversal{hcl.TraverseRoot{Name: v.kind}, hcl.TraverseAttr{Name: v.name}})
	case []string:
		return tuple(w, v)
	case []link:
		return tuple(w, v)
	case map[string]string:
		return object(w, v)
	case map[string][]link:
		return object(w, v)
	}
	return w.text(value.(string))
}

func tuple[T any](w writer, values []T) hclwrite.Tokens {
	var elements []hclwrite.Tokens
	for _, v := range values {
		elements = append(elements, w.value(v))
	}
	return hclwrite.TokensForTuple(elements)
}

func object[T any](w writer, values map[string]T) hclwrite.Tokens {
	var entries []hclwrite.ObjectAttrTokens
	for _, key := range slices.Sorted(maps.Keys(values)) {
		entries = append(entries, hclwrite.ObjectAttrTokens{Name: w.text(key), Value: w.value(values[key])})
	}
	return hclwrite.TokensForObject(entries)
}

// text writes a string, with a call of env() for each variable in it.
func (w writer) text(text string) hclwrite.Tokens {
	if r, size := utf8.DecodeRuneInString(text); isVariable(r) && size == len(text) {
		return w.env(r)
	}
	tokens := hclwrite.Tokens{token(hclsyntax.TokenOQuote, `"`)}
	interpolate := func(expression hclwrite.Tokens) {
		tokens = append(append(append(tokens, token(hclsyntax.TokenTemplateInterp, "${")), expression...), token(hclsyntax.TokenTemplateSeqEnd, "}"))
	}
	for text != "" {
		end := strings.IndexFunc(text, isVariable)
		if end == 0 {
			r, size := utf8.DecodeRuneInString(text)
			interpolate(w.env(r))
			text = text[size:]
			continue
		} else if end < 0 {
			end = len(text)
		}
		if quoted := hclwrite.TokensForValue(cty.StringVal(text[:end])); end < len(text) && text[end-1] == '$' {
			interpolate(quoted) // or its $ would escape the ${ that follows
		} else {
			tokens = append(tokens, quoted[1:len(quoted)-1]...)
		}
		text = text[end:]
	}
	return append(tokens, token(hclsyntax.TokenCQuote, `"`))
}

func (w writer) env(r rune) hclwrite.Tokens {
	v := w.variables[r-firstVariable]
	arguments := []hclwrite.Tokens{w.text(v.name)}
	if v.hasDefault {
		arguments = append(arguments, w.text(v.absent))
	}
	return hclwrite.TokensForFunctionCall("env", arguments...)
}
