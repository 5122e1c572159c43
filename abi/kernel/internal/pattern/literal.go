package pattern

import (
	"bytes"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/flumewasm/flumewasm/abi/kernel/internal/meter"
)

// maxLiteral bounds the cost of a false candidate.
const maxLiteral = 64

// byFrequency lists the bytes that are common in logs, most common first.
const byFrequency = " 0e1t2a.o:i/nrs-354l6897cdpmu\"hg,f_b=ywvkTSE[]x()IAMNCORPLDGHFW;"

// literal is a string that is searched for by its rarest byte.
type literal struct {
	text string
	rare int // index into text
}

func rarity(b byte) int {
	if rank := strings.IndexByte(byFrequency, b); rank >= 0 {
		return rank
	}
	return len(byFrequency)
}

func newLiteral(text string) literal {
	l := literal{text: text[:min(len(text), maxLiteral)]}
	for i := range len(l.text) {
		if rarity(text[i]) > rarity(text[l.rare]) {
			l.rare = i
		}
	}
	return l
}

// score guesses how much searching for l rules out.
func (l literal) score() int {
	if l.text == "" {
		return 0
	}
	return rarity(l.text[l.rare]) + 4*len(l.text)
}

// index returns the first place of l at or after from, or -1.
func (l *literal) index(m *meter.Meter, text []byte, from int) int {
	if l.text == "" {
		return from
	}
	const window = 1 << 20
	for last := len(text) - len(l.text); from <= last; {
		candidates := text[from+l.rare : min(last+1, from+window)+l.rare]
		found := bytes.IndexByte(candidates, l.text[l.rare])
		if found < 0 {
			found = len(candidates) - 1
		} else if string(text[from+found:][:len(l.text)]) == l.text {
			m.Spend(found / 16)
			return from + found
		}
		if from += found + 1; !m.Spend(8 + found/16) {
			break
		}
	}
	return -1
}

// plainText returns the start of a literal, as far as it matches only its own bytes.
func plainText(re *syntax.Regexp) string {
	if re.Flags&syntax.FoldCase != 0 {
		return ""
	}
	text, _, _ := strings.Cut(string(re.Rune), string(utf8.RuneError)) // which matches any bad byte
	return text
}

// requiredLiteral returns the best of the literals that every match of a simplified re contains.
func requiredLiteral(re *syntax.Regexp) (best literal) {
	switch re.Op {
	case syntax.OpLiteral:
		return newLiteral(plainText(re))
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			if l := requiredLiteral(sub); l.score() > best.score() {
				best = l
			}
		}
	}
	return best
}
