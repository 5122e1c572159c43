package syslog

import "time"

const secondsPerDay = 24 * 60 * 60

// date is a reading of a clock. Its year is 0 when the sender gave none.
type date struct{ year, month, day, second int }

// yearless is the last date that needed a year, and what it came to. Neighbours mostly share a second.
type yearless struct {
	date
	now, unix int64
	utc       bool
}

// isoTime reads 2006-01-02T15:04:05 with any fraction and zone. Like legacyTime, it returns start when there is no time.
func (p *Parser) isoTime(text []byte, start int) int {
	if len(text)-start < len("2006-01-02T15:04:05") {
		return start
	}
	t := text[start:]
	d := date{100*pair(t, 0) + pair(t, 2), pair(t, 5), pair(t, 8), clock(t, 11)}
	if t[4] != '-' || t[7] != '-' || t[10]|0x20 != 't' && t[10] != ' ' || d.year < 1 || d.year > 9999 || !d.exists() {
		return start
	}
	millis, at := fraction(text, start+19)
	unix := d.wall()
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
	if last := &p.last; last.date != d || last.now != p.Now || last.utc != utc {
		*last = yearless{date: d, now: p.Now, utc: utc}
		latest := p.Now + secondsPerDay
		for d.year = time.Unix(latest+secondsPerDay, 0).UTC().Year(); ; d.year-- {
			if d.exists() && d.wall() <= latest+secondsPerDay {
				if last.unix = p.unix(d, utc); last.unix <= latest {
					break
				}
			}
		}
	}
	return p.last.unix
}

func (p *Parser) unix(d date, utc bool) int64 {
	if utc {
		return d.wall()
	}
	return p.Instant(d.wall())
}

func (d date) exists() bool {
	const lengths = "\x00\x1f\x1d\x1f\x1e\x1f\x1e\x1f\x1f\x1e\x1f\x1e\x1f"
	return d.second >= 0 && d.month <= 12 && d.day >= 1 && d.day <= int(lengths[d.month]) &&
		(d.month != 2 || d.day < 29 || d.year%4 == 0 && (d.year%100 != 0 || d.year%400 == 0))
}

// wall counts years from March, which puts the leap day last. time.Date takes several times as long under Wasm.
func (d date) wall() int64 {
	const daysTo1970 = 719468
	y, m := uint32(d.year), uint32(d.month+9)%12
	y -= m / 10
	return (int64(365*y+y/4-y/100+y/400+(153*m+2)/5)+int64(d.day)-1-daysTo1970)*secondsPerDay + int64(d.second)
}

func endsTime(text []byte, at int) bool {
	return endsWord(text, at) || text[at] == ':' && endsWord(text, at+1)
}

// pair returns the value of two digits, or one that is too large for any field.
func pair(text []byte, at int) int {
	if at+1 < len(text) && text[at]-'0' <= 9 && text[at+1]-'0' <= 9 {
		return int(10*(text[at]-'0') + text[at+1] - '0')
	}
	return 10000
}

// clock returns the seconds of 15:04:05, or -1.
func clock(text []byte, at int) int {
	hour, minute, second := pair(text, at), pair(text, at+3), pair(text, at+6)
	if hour > 23 || minute > 59 || second > 60 || text[at+2] != ':' || text[at+5] != ':' {
		return -1
	}
	return 3600*hour + 60*minute + second
}

// year returns a plausible one that is a word, or 0.
func year(text []byte, at int) int {
	if century := pair(text, at); century == 19 || century == 20 {
		if y := 100*century + pair(text, at+2); y >= 1970 && y < 2100 && endsTime(text, at+4) {
			return y
		}
	}
	return 0
}

// month returns the number of "Jan " in any case, or 0.
func month(text []byte, at int) int {
	const names = "janfebmaraprmayjunjulaugsepoctnovdec"
	if peek(text, at+3) == ' ' {
		a, b, c := text[at]|0x20, text[at+1]|0x20, text[at+2]|0x20
		for i := 0; i < len(names)-2; i += 3 {
			if names[i+2] == c && names[i+1] == b && names[i] == a {
				return i/3 + 1
			}
		}
	}
	return 0
}

func number(text []byte, at, maxDigits int) (value, end int) {
	for end = at; end < len(text) && end-at < maxDigits && isDigit(text[end]); end++ {
		value = 10*value + int(text[end]-'0')
	}
	return value, end
}

// fraction returns the milliseconds of ".123456", if that is there.
func fraction(text []byte, at int) (millis, end int) {
	if c := peek(text, at); c != '.' && c != ',' || !isDigit(peek(text, at+1)) {
		return 0, at
	}
	for end = at + 1; end < len(text) && isDigit(text[end]); end++ {
		if place := end - at - 1; place < 3 {
			millis += int(text[end]-'0') * int("\x64\x0a\x01"[place])
		}
	}
	return millis, end
}
