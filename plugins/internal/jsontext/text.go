package jsontext

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

const ones, highs = 0x0101010101010101, 0x8080808080808080

// text reads a string from after its opening quote. Like Flume, it lets a raw control character stand for itself.
func (p *Reader) text(scratch *[]byte) []byte {
	out, escaped := (*scratch)[:0], false
	for {
		start := p.at
		p.at += plainRun(p.in[start:])
		run := p.in[start:p.at]
		switch {
		case p.at == len(p.in):
			p.Fail("a string is not closed")
			return nil
		case p.in[p.at] == '\\':
			out, escaped = p.escape(append(out, run...)), true
		case escaped:
			p.at++
			*scratch = append(out, run...)
			return *scratch
		default:
			p.at++
			return run
		}
	}
}

// plainRun counts the bytes before the first quote or backslash, eight at a time.
func plainRun(text []byte) (n int) {
	for ; n+8 <= len(text); n += 8 {
		w := binary.LittleEndian.Uint64(text[n:])
		if found := ((w ^ ones*'"' - ones) | (w ^ ones*'\\' - ones)) &^ w & highs; found != 0 {
			return n + bits.TrailingZeros64(found)/8
		}
	}
	for n < len(text) && text[n] != '"' && text[n] != '\\' {
		n++
	}
	return n
}

func (p *Reader) escape(out []byte) []byte {
	const letters, meanings = `"\/nrtbf`, "\"\\/\n\r\t\b\f"
	for i := 0; i < len(letters) && p.at+1 < len(p.in); i++ {
		if p.in[p.at+1] == letters[i] {
			p.at += 2
			return append(out, meanings[i])
		}
	}
	r, ok := p.codeUnit()
	if !ok {
		p.Fail("a backslash starts no escape")
		return out
	}
	p.at += 6
	if low, ok := p.codeUnit(); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
		r, p.at = utf16.DecodeRune(r, low), p.at+6
	}
	return utf8.AppendRune(out, r) // half a pair becomes U+FFFD
}

// codeUnit reads \uXXXX without moving.
func (p *Reader) codeUnit() (rune, bool) {
	rest := p.in[p.at:]
	if len(rest) < 6 || rest[0] != '\\' || rest[1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(rest[2:6]), 16, 16)
	return rune(n), err == nil
}

// AppendString appends text as a JSON string on one line. A byte that is not UTF-8 becomes U+FFFD.
func AppendString(out, text []byte) []byte {
	const hex = "0123456789abcdef"
	out = append(out, '"')
	for {
		n := safeRun(text)
		if out, text = append(out, text[:n]...), text[n:]; len(text) == 0 {
			return append(out, '"')
		}
		size := 1
		switch c := text[0]; {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c == '\n':
			out = append(out, '\\', 'n')
		case c < ' ':
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			var r rune
			r, size = utf8.DecodeRune(text)
			out = utf8.AppendRune(out, r)
		}
		text = text[size:]
	}
}

// safeRun counts the leading bytes that are ASCII and need no escape, eight at a time.
func safeRun(text []byte) (n int) {
	for ; n+8 <= len(text); n += 8 {
		w := binary.LittleEndian.Uint64(text[n:])
		if found := ((w ^ ones*'"' - ones) | (w ^ ones*'\\' - ones) | (w - ones*' ') | w) & highs; found != 0 {
			return n + bits.TrailingZeros64(found)/8
		}
	}
	for n < len(text) && text[n]-' ' < utf8.RuneSelf-' ' && text[n] != '"' && text[n] != '\\' {
		n++
	}
	return n
}

// Comma appends a comma, unless out ends in an opening bracket.
func Comma(out []byte) []byte {
	if last := out[len(out)-1]; last == '{' || last == '[' {
		return out
	}
	return append(out, ',')
}

// AppendName starts a member of the object that out ends in.
func AppendName(out, name []byte) []byte { return append(AppendString(Comma(out), name), ':') }

// AppendLine appends valid JSON with spaces for its line ends, which can only lie between its tokens.
func AppendLine(out, json []byte) []byte {
	out = append(out, json...)
	for _, end := range []byte("\r\n") {
		rest := out[len(out)-len(json):]
		for i := bytes.IndexByte(rest, end); i >= 0; i = bytes.IndexByte(rest, end) {
			rest[i], rest = ' ', rest[i+1:]
		}
	}
	return out
}
