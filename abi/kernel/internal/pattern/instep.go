package pattern

import (
	"regexp/syntax"
	"slices"

	"github.com/flumewasm/flumewasm/abi/kernel/internal/meter"
)

// threads are the live threads at one place, best first, with each one's slots end to end.
type threads struct {
	pcs   []uint32
	slots []int32
}

// searchInStep is backtracker.search for any window: it moves all threads on together, so its memory does not grow with the text.
func searchInStep(m *meter.Meter, prog *syntax.Prog, text []byte, low, end int, match []int32) (found bool) {
	w, size := newWalker(prog), len(match)
	fresh := slices.Repeat([]int32{-1}, size)
	var now, next threads
	for at := low; at <= end && m.Spend(len(prog.Inst)+len(now.slots)); {
		if !found {
			fresh[0] = int32(at)
			now.add(&w, uint32(prog.Start), at, assertionsAt(text, at), fresh)
		}
		r, width := runeAt(text, at)
		holding := assertionsAt(text, at+width)
		w.round++
		for i, pc := range now.pcs {
			inst, slots := &prog.Inst[pc], now.slots[i*size:][:size]
			if inst.Op == syntax.InstMatch {
				copy(match, slots)
				match[1], found = int32(at), true
				break
			}
			if at < end && inst.MatchRune(r) {
				next.add(&w, inst.Out, at+width, holding, slots)
			}
		}
		now, next = next, threads{now.pcs[:0], now.slots[:0]}
		at += max(width, 1)
	}
	return found
}

// add is walker.follow with slots, which it leaves as it found them.
func (t *threads) add(w *walker, pc uint32, at int, holding syntax.EmptyOp, slots []int32) {
	if !w.firstVisit(pc) {
		return
	}
	switch inst := &w.prog.Inst[pc]; inst.Op {
	case syntax.InstFail:
	case syntax.InstAlt, syntax.InstAltMatch:
		t.add(w, inst.Out, at, holding, slots)
		t.add(w, inst.Arg, at, holding, slots)
	case syntax.InstNop, syntax.InstEmptyWidth:
		if inst.Op == syntax.InstNop || syntax.EmptyOp(inst.Arg)&^holding == 0 {
			t.add(w, inst.Out, at, holding, slots)
		}
	case syntax.InstCapture:
		before := slots[inst.Arg]
		slots[inst.Arg] = int32(at)
		t.add(w, inst.Out, at, holding, slots)
		slots[inst.Arg] = before
	default:
		t.pcs, t.slots = append(t.pcs, pc), append(t.slots, slots...)
	}
}
