package kernel

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/flumewasm/flumewasm/abi/kernel/internal/meter"
)

const maxJSONDepth = 512

// jsonProblem says why a body is no JSON object.
type jsonProblem uint32

const (
	jsonValid jsonProblem = iota
	jsonNotObject
	jsonCutShort
	jsonUnexpected
	jsonControl
	jsonBadEscape
	jsonTrailing
	jsonTooDeep
)

var jsonReasons = [...]string{
	jsonNotObject:  "it does not start with {",
	jsonCutShort:   "it ends too early",
	jsonUnexpected: "it has an unexpected character",
	jsonControl:    "a string has a control character that is not escaped",
	jsonBadEscape:  "a string has a bad escape",
	jsonTrailing:   "there is more text after the object",
	jsonTooDeep:    "it is nested more than " + strconv.Itoa(maxJSONDepth) + " deep",
}

type jsonKind uint8

const (
	jsonAbsent jsonKind = iota
	jsonString
	jsonNumber
	jsonBool
	jsonNull
	jsonObject
	jsonArray
)

// jsonValue is a value's place in a body; for a string, inside the quotes.
type jsonValue struct {
	start, end int32
	kind       jsonKind
	escaped    bool
}

// jsonScanner reads the tokens of one body. Each method takes a place and returns the place after, or -1 with problem set.
type jsonScanner struct {
	meter     *meter.Meter
	text      []byte
	problem   jsonProblem
	problemAt int
}

func (s *jsonScanner) fail(problem jsonProblem, at int) int {
	if s.problem, s.problemAt = problem, min(at, len(s.text)); at >= len(s.text) && problem != jsonNotObject {
		s.problem = jsonCutShort
	}
	return -1
}

// peek returns 0 at the end of the text.
func (s *jsonScanner) peek(at int) byte {
	if uint(at) < uint(len(s.text)) {
		return s.text[at]
	}
	return 0
}

// onTime lets a loop over single bytes be stopped.
func (s *jsonScanner) onTime(at int) bool { return at%meter.Stride != 0 || s.meter.Spend(meter.Stride) }

func (s *jsonScanner) space(at int) int {
	if at < len(s.text) && s.text[at] > ' ' {
		return at
	}
	return s.moreSpace(at)
}

func (s *jsonScanner) moreSpace(at int) int {
	for b := s.peek(at); (b == ' ' || b == '\t' || b == '\n' || b == '\r') && s.onTime(at+1); b = s.peek(at) {
		at++
	}
	return at
}

func (s *jsonScanner) word(at int, word string) int {
	for i := range len(word) {
		if s.peek(at+i) != word[i] {
			return s.fail(jsonUnexpected, at+i)
		}
	}
	return at + len(word)
}

func (s *jsonScanner) digits(at int) int {
	start := at
	for s.peek(at)-'0' <= 9 && s.onTime(at) {
		at++
	}
	if at == start {
		return s.fail(jsonUnexpected, at)
	}
	return at
}

func (s *jsonScanner) number(at int) int {
	if s.peek(at) == '-' {
		at++
	}
	if s.peek(at) == '0' {
		at++
	} else {
		at = s.digits(at)
	}
	if s.peek(at) == '.' {
		at = s.digits(at + 1)
	}
	if s.peek(at)|0x20 == 'e' {
		if at++; s.peek(at) == '+' || s.peek(at) == '-' {
			at++
		}
		at = s.digits(at)
	}
	return at
}

// plainEnd returns the place of the first quote, backslash or control character from at on, or some place less than
// eight bytes before the end.
func plainEnd(text []byte, at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(text); at += 8 {
		w := binary.LittleEndian.Uint64(text[at:])
		if special := ((w ^ ones*2 - ones*0x21) | (w ^ ones*'\\' - ones)) &^ w & highs; special != 0 { // the 2 swaps quote and space
			return at + bits.TrailingZeros64(special)>>3
		}
	}
	return at
}

// quoted starts after the opening quote.
func (s *jsonScanner) quoted(at int) (next int, escaped bool) {
	for text := s.text; ; {
		at = plainEnd(text[:min(len(text), at+meter.Stride)], at)
		switch b := s.peek(at); {
		case b == '"':
			return at + 1, escaped
		case b < ' ':
			return s.fail(jsonControl, at), false
		case b == '\\':
			if at, escaped = s.escape(at+1), true; at < 0 || !s.meter.Spend(16) {
				return -1, false
			}
		default:
			if at++; at < len(text)-8 && !s.meter.Spend(meter.Stride) {
				return -1, false
			}
		}
	}
}

// unescaped maps the letter after a backslash to its byte.
var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func (s *jsonScanner) escape(at int) int {
	if unescaped[s.peek(at)] != 0 {
		return at + 1
	}
	if s.peek(at) != 'u' {
		return s.fail(jsonBadEscape, at)
	}
	for i := at + 1; i < at+5; i++ {
		if hexDigit(s.peek(i)) < 0 {
			return s.fail(jsonBadEscape, i)
		}
	}
	return at + 5
}

func hexDigit(b byte) rune {
	switch {
	case b-'0' <= 9:
		return rune(b - '0')
	case b|0x20-'a' < 6:
		return rune(b|0x20-'a') + 10
	}
	return -1
}

func hex4(text []byte) rune {
	return hexDigit(text[0])<<12 | hexDigit(text[1])<<8 | hexDigit(text[2])<<4 | hexDigit(text[3])
}

// appendUnescaped appends the string whose inside, already checked, is text. Half a surrogate pair becomes U+FFFD.
func appendUnescaped(m *meter.Meter, dst, text []byte) []byte {
	for {
		plain, rest, found := bytes.Cut(text, []byte{'\\'})
		if dst = append(dst, plain...); !found || !m.Spend(16+len(plain)/8) {
			return dst
		}
		if rest[0] != 'u' {
			dst, text = append(dst, unescaped[rest[0]]), rest[1:]
			continue
		}
		r := hex4(rest[1:])
		if text = rest[5:]; utf16.IsSurrogate(r) && bytes.HasPrefix(text, []byte(`\u`)) {
			if r = utf16.DecodeRune(r, hex4(text[2:])); r != utf8.RuneError {
				text = text[6:]
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
}
