package http

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/flumewasm/flumewasm/abi"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// parser reads events in Flume's JSON, {"headers":{"k":"v"},"body":"text"}. Nothing nests deeper, so it does not recurse.
// After the first error it is at the end of its input, which ends every loop.
type parser struct {
	in         []byte
	at         int
	err        error
	key, value []byte // for strings that have escapes
}

// parse adds the events of an array to b. With lines, objects may also follow one another without one.
func (p *parser) parse(b *sdk.Batch, in []byte, lines bool, maxEvents int) error {
	p.in, p.at, p.err = in, 0, nil
	switch {
	case p.skip('['):
		for more := !p.skip(']'); more; more = p.more(']') {
			p.event(b, maxEvents)
		}
	case lines:
		for p.event(b, maxEvents); !p.ended(); {
			p.event(b, maxEvents)
		}
	default:
		p.fail(`expected an array, such as [{"headers":{"k":"v"},"body":"text"}]`)
	}
	if !p.ended() {
		p.fail("expected nothing after the array")
	}
	return p.err
}

func (p *parser) fail(reason string) {
	if p.at >= len(p.in) {
		reason = "the body ends early: " + reason
	}
	p.refuse(&refusal{400, "bad JSON at byte " + strconv.Itoa(p.at) + ": " + reason})
}

func (p *parser) refuse(err error) {
	if p.at = len(p.in); p.err == nil {
		p.err = err
	}
}

// ended passes over white space, and reports whether that was all.
func (p *parser) ended() bool {
	for ; p.at < len(p.in); p.at++ {
		if c := p.in[p.at]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return false
		}
	}
	return true
}

func (p *parser) skip(c byte) bool {
	if p.ended() || p.in[p.at] != c {
		return false
	}
	p.at++
	return true
}

// more reports whether another element comes before the closing bracket.
func (p *parser) more(closing byte) bool {
	if p.skip(',') {
		return true
	}
	if !p.skip(closing) {
		p.fail("expected , or " + string(closing))
	}
	return false
}

func (p *parser) name() []byte {
	if !p.skip('"') {
		p.fail("expected a name in double quotes")
	}
	name := p.text(&p.key)
	if !p.skip(':') {
		p.fail("expected : after a name")
	}
	return name
}

func (p *parser) event(b *sdk.Batch, maxEvents int) {
	if b.Len() == maxEvents {
		p.refuse(tooMany(maxEvents))
	}
	if !p.skip('{') {
		p.fail(`expected an object, such as {"headers":{"k":"v"},"body":"text"}`)
		return
	}
	e, headers := b.Add(nil), 0
	for more := !p.skip('}'); more; more = p.more('}') {
		switch name := p.name(); string(name) {
		case "body":
			body, _ := p.scalar("a body")
			e.SetBody(body)
		case "headers":
			p.headers(e, &headers)
		default:
			p.fail("an event has only headers and body, not " + quote(name) + `; a source with format = "text" takes any JSON lines`)
		}
	}
}

func (p *parser) headers(e sdk.Event, count *int) {
	if !p.skip('{') {
		if string(p.word()) != "null" {
			p.fail("headers must be an object")
		}
		return
	}
	for more := !p.skip('}'); more; more = p.more('}') {
		name := p.name()
		if value, present := p.scalar("a header"); present {
			e.SetHeaderBytes(name, value)
		}
		if *count++; *count > abi.MaxGuestHeaders {
			p.refuse(&refusal{413, "an event has more than " + strconv.Itoa(abi.MaxGuestHeaders) + " headers"})
		}
	}
}

// scalar returns a string's text, or a number or boolean as it is written. null is not present.
func (p *parser) scalar(what string) (value []byte, present bool) {
	if p.skip('"') {
		return p.text(&p.value), true
	}
	start := p.at
	switch word := p.word(); {
	case string(word) == "true", string(word) == "false", isNumber(word):
		return word, true
	case string(word) != "null":
		p.at = start
		p.fail(what + " must be a string, a number or a boolean")
	}
	return nil, false
}

func (p *parser) word() []byte {
	start := p.at
	for ; p.at < len(p.in); p.at++ {
		if c := p.in[p.at]; (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' && c != '+' && c != '.' && c != 'E' {
			break
		}
	}
	return p.in[start:p.at]
}

func isNumber(word []byte) bool {
	skip := func(a, b byte) bool {
		found := len(word) > 0 && (word[0] == a || word[0] == b)
		if found {
			word = word[1:]
		}
		return found
	}
	digits := func() (found bool) {
		for ; len(word) > 0 && word[0]-'0' <= 9; word = word[1:] {
			found = true
		}
		return found
	}
	skip('-', '-')
	if !digits() || skip('.', '.') && !digits() {
		return false
	}
	if skip('e', 'E') {
		skip('+', '-')
		return digits() && len(word) == 0
	}
	return len(word) == 0
}

// text reads a string from after its opening quote. Like Flume, it lets a raw control character stand for itself.
func (p *parser) text(scratch *[]byte) []byte {
	out, escaped := (*scratch)[:0], false
	for {
		start := p.at
		p.at += plainRun(p.in[start:])
		run := p.in[start:p.at]
		switch {
		case p.at == len(p.in):
			p.fail("a string is not closed")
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
	const ones, highs = 0x0101010101010101, 0x8080808080808080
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

func (p *parser) escape(out []byte) []byte {
	const letters, meanings = `"\/nrtbf`, "\"\\/\n\r\t\b\f"
	for i := 0; i < len(letters) && p.at+1 < len(p.in); i++ {
		if p.in[p.at+1] == letters[i] {
			p.at += 2
			return append(out, meanings[i])
		}
	}
	r, ok := p.codeUnit()
	if !ok {
		p.fail("a backslash starts no escape")
		return out
	}
	p.at += 6
	if low, ok := p.codeUnit(); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
		r, p.at = utf16.DecodeRune(r, low), p.at+6
	}
	return utf8.AppendRune(out, r) // half a pair becomes U+FFFD
}

// codeUnit reads \uXXXX without moving.
func (p *parser) codeUnit() (rune, bool) {
	rest := p.in[p.at:]
	if len(rest) < 6 || rest[0] != '\\' || rest[1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(rest[2:6]), 16, 16)
	return rune(n), err == nil
}
