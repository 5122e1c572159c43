package syslog

import (
	"encoding/binary"
	"time"
)

// recent is the text of the last time in one style, and what it came to. Neighbours mostly share a second.
type recent struct {
	words        [3]uint64
	seconds, now int64
}

// newRecent keeps the first 16+more bytes of text.
func newRecent(text []byte, more int, seconds, now int64) recent {
	le := binary.LittleEndian
	return recent{[3]uint64{le.Uint64(text), le.Uint64(text[8:]), le.Uint64(text[8+more:])}, seconds, now}
}

// matches is false for the zero value.
func (r *recent) matches(text []byte, more int) bool {
	le := binary.LittleEndian
	return (r.words[0]^le.Uint64(text))|(r.words[1]^le.Uint64(text[8:]))|(r.words[2]^le.Uint64(text[8+more:])) == 0 && r.words[0] != 0
}

// isoTime reads 2006-01-02T15:04:05 with any fraction and zone. Like legacyTime, it returns start when there is no time.
func (p *Parser) isoTime(text []byte, start int) int {
	if len(text)-start < len("2006-01-02T15:04:05") {
		return start
	}
	if t := text[start:]; !p.lastISO.matches(t, 3) && !p.readISO(t) {
		return start
	}
	millis, at := fraction(text, start+19)
	unix := p.lastISO.seconds
	switch sign := peek(text, at); sign {
	case 'Z', 'z':
		at++
	case '+', '-':
		hours, minutes := pair(text, at+1), 0
		if at += 3; peek(text, at) == ':' && isDigit(peek(text, at+1)) {
			at++
		}
		if isDigit(peek(text, at)) {
			minutes, at = pair(text, at), at+2
		}
		if hours > 23 || minutes > 59 {
			return start
		}
		if sign == '+' {
			hours, minutes = -hours, -minutes
		}
		unix += int64(3600*hours + 60*minutes)
	default:
		unix = p.Instant(unix)
	}
	if !endsTime(text, at) {
		return start
	}
	p.Millis, p.HasTime = 1000*unix+int64(millis), true
	return at
}

func (p *Parser) readISO(t []byte) bool {
	d := date{100*pair(t, 0) + pair(t, 2), pair(t, 5), pair(t, 8), clock(t, 11)}
	if t[4] != '-' || t[7] != '-' || t[10]|0x20 != 't' && t[10] != ' ' || d.year < 1 || d.year > 9999 || !d.exists() {
		return false
	}
	p.lastISO = newRecent(t, 3, d.wall(), 0)
	return true
}

// legacyTime reads a time in either style, and the colon and space behind it.
func (p *Parser) legacyTime(text []byte, start int) int {
	at := start
	if c := peek(text, at); c == '*' || c == '.' { // Cisco's marks of a clock that is not synchronized
		at++
	}
	end := at
	if isDigit(peek(text, at)) {
		end = p.isoTime(text, at)
	}
	if end == at {
		if end = p.monthTime(text, at); end == at {
			return start
		}
	}
	if peek(text, end) == ':' {
		end++
	}
	return skipSpace(text, end)
}

// monthTime reads "Jan  2 15:04:05", with a year before, within or behind it, a fraction and a zone.
func (p *Parser) monthTime(text []byte, start int) int {
	var d date
	at := start
	if d.year = year(text, at); d.year != 0 {
		at += 5
	}
	if d.month = month(text, at); d.month == 0 {
		return start
	}
	d.day, at = number(text, skipSpace(text, at+4), 2)
	if peek(text, at) != ' ' {
		return start
	}
	if at++; d.year == 0 {
		if d.year = year(text, at); d.year != 0 {
			at += 5
		}
	}
	if d.second = clock(text, at); !d.exists() {
		return start
	}
	millis, at := fraction(text, at+8)
	if !endsTime(text, at) {
		return start
	}
	utc := false
	if peek(text, at) == ' ' {
		utc, at = zoneName(text, at)
	}
	if d.year == 0 && peek(text, at) == ' ' {
		if d.year = year(text, at+1); d.year != 0 {
			if at += 5; !d.exists() {
				return start
			}
		}
	}
	p.Millis, p.HasTime = 1000*p.resolve(d, utc)+int64(millis), true
	return at
}

// extendsTime reports whether the word at the given place is a time's year or zone.
func extendsTime(text []byte, at int) bool {
	if c := text[at]; c-'1' > 1 && c-'A' > 25 {
		return false
	}
	_, end := zoneName(text, at-1)
	return end >= at || year(text, at) != 0
}

// zoneName passes over " UTC" or " GMT", or any abbreviation before Cisco's ": %". Those mean different things
// in different countries, so they count as the configured zone.
func zoneName(text []byte, space int) (utc bool, end int) {
	for end = space + 1; end < space+6 && peek(text, end)-'A' < 26; {
		end++
	}
	if end-space <= 3 {
		return false, space
	}
	name := text[space+1 : end]
	if (string(name) == "UTC" || string(name) == "GMT") && endsTime(text, end) {
		return true, end
	}
	if peek(text, end) == ':' && peek(text, end+1) == ' ' && peek(text, end+2) == '%' {
		return false, end
	}
	return false, space
}

// resolve gives a date without a year the nearest past one, allowing a day for the sender's clock or zone.
func (p *Parser) resolve(d date, utc bool) int64 {
	if d.year != 0 {
		return p.unix(d, utc)
	}
	latest := p.Now + secondsPerDay
	for d.year = time.Unix(latest+secondsPerDay, 0).UTC().Year(); ; d.year-- {
		if d.exists() && d.wall() <= latest+secondsPerDay {
			if unix := p.unix(d, utc); unix <= latest {
				return unix
			}
		}
	}
}

func (p *Parser) unix(d date, utc bool) int64 {
	if utc {
		return d.wall()
	}
	return p.Instant(d.wall())
}
