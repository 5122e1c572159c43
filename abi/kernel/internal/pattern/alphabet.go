package pattern

import (
	"maps"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// alphabet sorts runes into ranges within which a program tells no two apart. Each range is a column of the DFA.
type alphabet struct {
	starts []rune     // column c > wide begins at starts[c-2]
	ofByte [256]uint8 // the column of each byte
}

// The columns that are no range.
const (
	columnEnd  = 0 // the end of the text
	columnWide = 1 // a byte that needs decoding; it never has a transition
)

func newAlphabet(prog *syntax.Prog) *alphabet {
	starts := map[rune]bool{0: true, utf8.RuneSelf: true}
	addRanges := func(pairs ...rune) {
		for i := 0; i < len(pairs); i += 2 {
			starts[pairs[i]], starts[pairs[i+1]+1] = true, true
		}
	}
	seen := map[*rune]bool{} // the copies of a repeated class share its runes
	for i := range prog.Inst {
		switch inst := &prog.Inst[i]; {
		case inst.Op == syntax.InstEmptyWidth:
			addRanges('\n', '\n', '0', '9', 'A', 'Z', '_', '_', 'a', 'z')
		case len(inst.Rune) == 1:
			r := inst.Rune[0]
			addRanges(r, r)
			for other := unicode.SimpleFold(r); other != r && syntax.Flags(inst.Arg)&syntax.FoldCase != 0; other = unicode.SimpleFold(other) {
				addRanges(other, other)
			}
		case len(inst.Rune) > 1 && !seen[&inst.Rune[0]]:
			seen[&inst.Rune[0]] = true
			addRanges(inst.Rune...)
		}
	}
	a := &alphabet{starts: slices.Sorted(maps.Keys(starts))}
	for b := range a.ofByte {
		if a.ofByte[b] = columnWide; b < utf8.RuneSelf {
			a.ofByte[b] = uint8(a.column(rune(b)))
		}
	}
	return a
}

func (a *alphabet) columns() int { return len(a.starts) + 2 }

func (a *alphabet) column(r rune) int {
	index, exact := slices.BinarySearch(a.starts, r)
	if exact {
		return index + 2
	}
	return index + 1
}

// at returns the rune at text[at] with its column and width.
func (a *alphabet) at(text []byte, at int) (r rune, column, width int) {
	if at == len(text) {
		return endOfText, columnEnd, 0
	}
	if b := text[at]; b < utf8.RuneSelf {
		return rune(b), int(a.ofByte[b]), 1
	}
	r, width = utf8.DecodeRune(text[at:])
	return r, a.column(r), width
}

// startBytes marks the bytes at which a match might start. It returns nil when they are too common to be worth skipping to.
func startBytes(w *walker) *[256]bool {
	w.round++
	var starts [256]bool
	for _, pc := range w.follow(nil, uint32(w.prog.Start), ^syntax.EmptyOp(0)) {
		inst := &w.prog.Inst[pc]
		if !consumes(inst) {
			return nil
		}
		for b := range rune(utf8.RuneSelf) {
			starts[b] = starts[b] || inst.MatchRune(b)
		}
	}
	const commonBytes, mostCommonStarts = 32, 4
	common := 0
	for _, b := range []byte(byFrequency[:commonBytes]) {
		if starts[b] {
			common++
		}
	}
	if common > mostCommonStarts {
		return nil
	}
	for b := utf8.RuneSelf; b < len(starts); b++ {
		starts[b] = true
	}
	return &starts
}
