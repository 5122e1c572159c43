package pattern

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"github.com/flumewasm/flumewasm/abi/kernel/internal/meter"
)

// Past these the backtracker gives up.
const (
	maxVisitedBits = 2 << 20
	maxChoices     = 8 << 10
)

// backtracker finds a match's groups by trying the best choice first. It tries each branch once at each place.
type backtracker struct {
	prog     *syntax.Prog
	steps    []step
	branches int

	low, width int // of the window
	visited    []uint64
	choices    []choice
}

// step is what the backtracker knows of an instruction beforehand.
type step struct {
	ascii  [2]uint64 // the bytes that it consumes, or that its loop does
	branch int32     // its row in visited
	loop   bool      // a greedy branch around one instruction that consumes
}

func (s *step) takes(b byte) bool { return b < utf8.RuneSelf && s.ascii[b>>6&1]>>(b&63)&1 != 0 }

// choice says to go on from pc at each place from last down to first, or for a negative pc, to put last back in slot ^pc.
type choice struct{ pc, first, last int32 }

func newBacktracker(prog *syntax.Prog) *backtracker {
	b := &backtracker{prog: prog, steps: make([]step, len(prog.Inst))}
	for pc := range prog.Inst {
		inst, s := &prog.Inst[pc], &b.steps[pc]
		if inst.Op == syntax.InstAlt || inst.Op == syntax.InstAltMatch {
			s.branch = int32(b.branches)
			b.branches++
			inst = &prog.Inst[inst.Out]
			if s.loop = consumes(inst) && int(inst.Out) == pc; !s.loop {
				continue
			}
		}
		s.ascii = asciiSet(inst)
	}
	return b
}

func asciiSet(inst *syntax.Inst) (set [2]uint64) {
	for r := rune(0); r < utf8.RuneSelf && consumes(inst); r++ {
		if inst.MatchRune(r) {
			set[r>>6] |= 1 << (r & 63)
		}
	}
	return set
}

// search fills match from the window text[low:end], in which the first match lies. It returns false when it gives up.
func (b *backtracker) search(m *meter.Meter, text []byte, low, end int, match []int32) bool {
	b.low, b.width = low, end-low+1
	if b.width*max(b.branches, 1) > maxVisitedBits {
		return false
	}
	words := (b.width*b.branches + 63) / 64
	b.visited = slices.Grow(b.visited[:0], words)[:words]
	clear(b.visited)
	m.Spend(words)
	for i := range match {
		match[i] = -1
	}
	for start := low; start <= end; {
		b.choices = append(b.choices[:0], choice{int32(b.prog.Start), int32(start), int32(start)})
		for len(b.choices) > 0 {
			if pc, at, ok := b.pop(match); ok && b.run(m, text, pc, at, end, match) {
				match[0], match[1] = int32(start), int32(end)
				return true
			}
			if len(b.choices) > maxChoices || m.Expired() {
				return false
			}
		}
		_, width := runeAt(text, start)
		start += max(width, 1)
	}
	return false
}

func (b *backtracker) pop(match []int32) (pc uint32, at int, ok bool) {
	top := &b.choices[len(b.choices)-1]
	c := *top
	if top.last--; c.pc < 0 || c.first == c.last {
		b.choices = b.choices[:len(b.choices)-1]
	}
	if c.pc < 0 {
		match[^c.pc] = c.last
	}
	return uint32(c.pc), int(c.last), c.pc >= 0
}

func (b *backtracker) firstVisit(s *step, at int) bool {
	bit := uint(int(s.branch)*b.width + at - b.low)
	word, mask := &b.visited[bit/64], uint64(1)<<(bit%64)
	first := *word&mask == 0
	*word |= mask
	return first
}

// run follows one thread until it matches or fails, leaving the other choices on the stack.
func (b *backtracker) run(m *meter.Meter, text []byte, pc uint32, at, end int, match []int32) bool {
	for m.Spend(2) && len(b.choices) <= maxChoices {
		inst, s := &b.prog.Inst[pc], &b.steps[pc]
		pc = inst.Out
		switch inst.Op {
		case syntax.InstMatch:
			return true
		case syntax.InstFail:
			return false
		case syntax.InstNop:
		case syntax.InstAlt, syntax.InstAltMatch:
			if !b.firstVisit(s, at) {
				return false
			}
			first := at
			for s.loop && at < end && s.takes(text[at]) && b.firstVisit(s, at+1) {
				at++
			}
			m.Spend(at - first)
			b.choices = append(b.choices, choice{int32(inst.Arg), int32(first), int32(at)})
		case syntax.InstCapture:
			b.choices = append(b.choices, choice{pc: ^int32(inst.Arg), last: match[inst.Arg]})
			match[inst.Arg] = int32(at)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^assertionsAt(text, at) != 0 {
				return false
			}
		default:
			if at >= end {
				return false
			}
			if s.takes(text[at]) {
				at++
				continue
			}
			r, width := utf8.DecodeRune(text[at:])
			if at += width; r < utf8.RuneSelf || !inst.MatchRune(r) {
				return false
			}
		}
	}
	return false
}
