// Package pattern matches regular expressions with the syntax and the results of package regexp.
// Unlike regexp it can be stopped, bounds its memory, and does not allocate for each match.
//
// A search has three steps. A literal that every match contains rules out most texts. A lazily built DFA
// then finds where the match ends, and a place at or before its start. Only that window is searched for
// the groups: by backtracking, or when that would take too much memory, by running all threads in step.
package pattern

import (
	"iter"
	"regexp/syntax"
	"unicode/utf8"

	"github.com/flumewasm/flumewasm/abi/kernel/internal/meter"
)

// Pattern is a compiled expression with its caches, for one goroutine at a time.
// Once a meter has expired, the results of the methods that were given it mean nothing.
type Pattern struct {
	names     []string
	prog      *syntax.Prog
	required  literal // part of every match; empty when the DFA looks for it anyway
	whole     literal // the pattern, when it is just a literal
	dfa       *dfa
	backtrack *backtracker
	fixed     []int32 // how far before a match's end each of match lies, when that never varies; else nil
	match     []int32
}

// Compile parses source, and refuses one that would cost too much to prepare or hold.
func Compile(source string) (*Pattern, error) {
	tree, err := parse(source)
	if err != nil {
		return nil, err
	}
	p := &Pattern{names: tree.CapNames()}
	p.match = make([]int32, 2*len(p.names))
	tree = tree.Simplify()
	if p.prog, err = syntax.Compile(tree); err != nil {
		return nil, err
	}
	prefix, _ := p.prog.Prefix()
	if tree.Op == syntax.OpLiteral && len(p.names) == 1 && plainText(tree) == string(tree.Rune) && len(prefix) <= maxLiteral {
		p.whole = newLiteral(prefix)
	}
	p.dfa = newDFA(p.prog, newLiteral(prefix))
	if required := requiredLiteral(tree); required.score() > p.dfa.prefix.score() {
		p.required = required
	}
	p.backtrack, p.fixed = newBacktracker(p.prog), fixedLayout(p.prog, len(p.match))
	return p, nil
}

// Names returns the name of each group, or "". Group 0 is the whole match.
func (p *Pattern) Names() []string { return p.names }

// Test reports whether text has a match.
func (p *Pattern) Test(m *meter.Meter, text []byte) bool {
	if p.whole.text != "" {
		return p.whole.index(m, text, 0) >= 0
	}
	if p.required.index(m, text, 0) < 0 {
		return false
	}
	_, end := p.dfa.search(m, text, 0, true)
	return end >= 0
}

// Find returns the start and end of each group, or -1 and -1, in the first match at or after from.
// The result is nil for no match, and valid until the next call.
func (p *Pattern) Find(m *meter.Meter, text []byte, from int) []int32 {
	if p.whole.text != "" {
		start := p.whole.index(m, text, from)
		if start < 0 {
			return nil
		}
		p.match[0], p.match[1] = int32(start), int32(start+len(p.whole.text))
		return p.match
	}
	if p.required.index(m, text, from) < 0 {
		return nil
	}
	low, end := p.dfa.search(m, text, from, false)
	if end < 0 {
		return nil
	}
	if p.fixed != nil {
		for i, before := range p.fixed {
			p.match[i] = int32(end) - before
		}
		return p.match
	}
	if !p.backtrack.search(m, text, low, end, p.match) && !searchInStep(m, p.prog, text, low, end, p.match) {
		return nil
	}
	return p.match
}

// All yields the matches that do not overlap, leaving out an empty one that touches the one before it.
func (p *Pattern) All(m *meter.Meter, text []byte) iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		for from, lastEnd := 0, -1; from <= len(text); {
			match := p.Find(m, text, from)
			if match == nil {
				return
			}
			end := int(match[1])
			if end != lastEnd && !yield(match) {
				return
			}
			if lastEnd = end; end > from {
				from = end
			} else {
				_, width := runeAt(text, from)
				from += max(width, 1)
			}
		}
	}
}

const endOfText = -1

func runeAt(text []byte, at int) (r rune, width int) {
	if at >= len(text) {
		return endOfText, 0
	}
	return utf8.DecodeRune(text[at:])
}

// assertionsAt returns the empty-width conditions that hold before text[at]. They tell only ASCII apart, so bytes will do.
func assertionsAt(text []byte, at int) syntax.EmptyOp {
	var before, after rune = endOfText, endOfText
	if at > 0 {
		before = rune(text[at-1])
	}
	if at < len(text) {
		after = rune(text[at])
	}
	return syntax.EmptyOpContext(before, after)
}

func consumes(inst *syntax.Inst) bool {
	return inst.Op == syntax.InstRune || inst.Op == syntax.InstRune1 || inst.Op == syntax.InstRuneAny || inst.Op == syntax.InstRuneAnyNotNL
}

// walker follows the instructions that consume nothing, visiting each once a round.
type walker struct {
	prog  *syntax.Prog
	seen  []uint64 // the round of each instruction's last visit
	round uint64
}

func newWalker(prog *syntax.Prog) walker {
	return walker{prog: prog, seen: make([]uint64, len(prog.Inst)), round: 1}
}

func (w *walker) firstVisit(pc uint32) bool {
	first := w.seen[pc] != w.round
	w.seen[pc] = w.round
	return first
}

// follow appends, best first, the instructions that consume a rune or match and that pc leads to.
func (w *walker) follow(reached []uint32, pc uint32, holding syntax.EmptyOp) []uint32 {
	for w.firstVisit(pc) {
		inst := &w.prog.Inst[pc]
		switch inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			reached, pc = w.follow(reached, inst.Out, holding), inst.Arg
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holding != 0 {
				return reached
			}
			pc = inst.Out
		case syntax.InstCapture, syntax.InstNop:
			pc = inst.Out
		case syntax.InstFail:
			return reached
		default:
			return append(reached, pc)
		}
	}
	return reached
}
