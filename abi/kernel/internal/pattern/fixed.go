package pattern

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// fixedLayout returns how far before a match's end each of the slots lies, for a program that has no choice to make and
// consumes only ASCII. For any other it returns nil.
func fixedLayout(prog *syntax.Prog, slots int) []int32 {
	places, width := slices.Repeat([]int32{-1}, slots), int32(0)
	for inst := &prog.Inst[prog.Start]; inst.Op != syntax.InstMatch; inst = &prog.Inst[inst.Out] {
		switch {
		case inst.Op == syntax.InstCapture:
			places[inst.Arg] = width
		case inst.Op == syntax.InstNop, inst.Op == syntax.InstEmptyWidth:
		case consumes(inst) && len(inst.Rune) > 0 && slices.Max(inst.Rune) < utf8.RuneSelf && syntax.Flags(inst.Arg)&syntax.FoldCase == 0:
			width++
		default:
			return nil
		}
	}
	if places[0], places[1] = 0, width; slices.Contains(places, -1) { // a group that was repeated zero times
		return nil
	}
	for i := range places {
		places[i] = width - places[i]
	}
	return places
}
