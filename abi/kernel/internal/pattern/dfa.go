package pattern

import (
	"encoding/binary"
	"regexp/syntax"

	"github.com/flumewasm/flumewasm/abi/kernel/internal/meter"
)

// maxCacheBytes bounds the states of one DFA. A full cache is emptied, so the worst pattern builds a state for each rune.
const maxCacheBytes = 1 << 20

// An edge is the offset of a state's row in the table, with flags that stop the inner loop.
type edge = uint32

const (
	edgeUnknown edge = 1 << 31 // not built yet
	edgeMatch   edge = 1 << 30 // a match ends before the rune
	edgeDead    edge = 1 << 29 // no thread is left and none will start
	edgeSkip    edge = 1 << 28 // into an idle state, which has a faster way forward
	edgeFlags        = edgeUnknown | edgeMatch | edgeDead | edgeSkip
)

// What came before a position, as far as assertions care.
const (
	afterOther = iota
	afterWord
	afterNewline
	afterNothing
	contexts
)

var contextRune = [contexts]rune{' ', 'a', '\n', endOfText}

// dfa finds where the leftmost-first match ends.
//
// A state is a string: its context, whether new threads may still start, and its threads, best first, two bytes each.
// The first states, one for each context, are idle: they have no threads.
type dfa struct {
	walker
	*alphabet
	anchored   bool
	asserts    bool
	prefix     literal
	startBytes *[256]bool

	table  []edge
	states []string
	rows   map[string]edge
	size   int

	reached []uint32
	key     []byte
}

func newDFA(prog *syntax.Prog, prefix literal) *dfa {
	d := &dfa{walker: newWalker(prog), alphabet: newAlphabet(prog), prefix: prefix, rows: map[string]edge{}}
	d.anchored = prog.StartCond()&syntax.EmptyBeginText != 0
	for i := range prog.Inst {
		d.asserts = d.asserts || prog.Inst[i].Op == syntax.InstEmptyWidth
	}
	if prefix.text == "" && !d.anchored {
		d.startBytes = startBytes(&d.walker)
	}
	d.reset()
	return d
}

func (d *dfa) reset() {
	clear(d.rows)
	clear(d.states)
	d.table, d.states, d.size = d.table[:0], d.states[:0], 0
	for context := range byte(contexts) {
		d.add(string([]byte{context, 1}))
	}
}

func (d *dfa) add(state string) edge {
	const overhead = 64
	row := edge(len(d.table))
	for range d.columns() {
		d.table = append(d.table, edgeUnknown)
	}
	d.states, d.rows[state] = append(d.states, state), row
	d.size += 4*d.columns() + len(state) + overhead
	return row
}

func (d *dfa) context(previous rune) byte {
	switch {
	case !d.asserts:
		return afterOther
	case previous == endOfText:
		return afterNothing
	case previous == '\n':
		return afterNewline
	case syntax.IsWordChar(previous):
		return afterWord
	}
	return afterOther
}

// search returns the end of the first match at or after from, or -1, and a place at or before that match's start.
// With anyEnd it stops as soon as it knows that there is a match.
func (d *dfa) search(m *meter.Meter, text []byte, from int, anyEnd bool) (low, end int) {
	at, next := from, edgeSkip
	for end = -1; ; {
		row := next &^ edgeFlags
		if next&edgeSkip != 0 {
			if at, row = d.skip(m, text, at); at < 0 {
				return low, -1
			}
		}
		start := at
		at, row, low = d.scan(text[:min(len(text), at+meter.Stride)], at, row, low)
		if !m.Spend(at - start + 4) {
			return low, -1
		}
		r, column, width := d.at(text, at)
		if next = d.table[int(row)+column]; next == edgeUnknown {
			next = d.build(m, row, r, column)
		}
		if next&edgeMatch != 0 {
			if end = at; anyEnd {
				return low, end
			}
		}
		if next&edgeDead != 0 {
			return low, end
		}
		at += width
	}
}

// scan follows plain edges for as long as it can, moving low up to the last place where it was idle.
func (d *dfa) scan(text []byte, at int, row edge, low int) (int, edge, int) {
	table, columns, idle := d.table, &d.ofByte, edge(contexts*d.columns())
	for ; uint(at) < uint(len(text)); at++ {
		if row < idle {
			low = at
		}
		next := table[row+edge(columns[text[at]])]
		if next >= edgeSkip {
			break
		}
		row = next
	}
	if row < idle {
		low = at
	}
	return at, row, low
}

// skip returns the next place where a match might start, or -1, and the idle state there.
func (d *dfa) skip(m *meter.Meter, text []byte, at int) (int, edge) {
	if starts := d.startBytes; starts != nil {
		from, part := at, text[:min(len(text), at+meter.Stride)]
		for uint(at) < uint(len(part)) && !starts[part[at]] {
			at++
		}
		m.Spend(at - from)
	} else if at = d.prefix.index(m, text, at); at < 0 {
		return -1, 0
	}
	previous := rune(endOfText)
	if at > 0 {
		previous = rune(text[at-1])
	}
	return at, edge(int(d.context(previous)) * d.columns())
}

// build makes the edge that leaves a state on r.
func (d *dfa) build(m *meter.Meter, row edge, r rune, column int) edge {
	m.Spend(2*len(d.prog.Inst) + d.columns())
	next := d.step(d.states[int(row)/d.columns()], r)
	seeking, threads := d.key[1] == 1, len(d.key) > 2
	switch target, known := d.rows[string(d.key)]; {
	case r == endOfText || !seeking && !threads:
		next |= edgeDead
	case !threads && (d.prefix.text != "" || d.startBytes != nil):
		next |= edgeSkip
	case known:
		next |= target
	case d.size > maxCacheBytes:
		d.reset() // row is gone, so the edge is not kept
		return next | d.add(string(d.key))
	default:
		next |= d.add(string(d.key))
	}
	d.table[int(row)+column] = next
	return next
}

// step leaves in d.key the state that follows on r, and returns edgeMatch if a match ends before r.
func (d *dfa) step(state string, r rune) (flags edge) {
	holding, seeking := syntax.EmptyOpContext(contextRune[state[0]], r), state[1] == 1
	d.round++
	d.reached = d.reached[:0]
	for i := 2; i < len(state); i += 2 {
		d.reached = d.follow(d.reached, uint32(state[i])|uint32(state[i+1])<<8, holding)
	}
	if seeking {
		d.reached = d.follow(d.reached, uint32(d.prog.Start), holding)
	}
	d.round++
	d.key = append(d.key[:0], d.context(r), 0)
	for _, pc := range d.reached {
		inst := &d.prog.Inst[pc]
		if inst.Op == syntax.InstMatch {
			return edgeMatch // worse threads, and later starts, have lost
		}
		if r != endOfText && inst.MatchRune(r) && d.firstVisit(inst.Out) {
			d.key = binary.LittleEndian.AppendUint16(d.key, uint16(inst.Out))
		}
	}
	if seeking && !d.anchored {
		d.key[1] = 1
	}
	return 0
}
