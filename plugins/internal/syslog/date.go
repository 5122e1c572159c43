package syslog

const secondsPerDay = 24 * 60 * 60

// date is a reading of a clock. Its year is 0 when the sender gave none.
type date struct{ year, month, day, second int }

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
	end = runEnd(text, at+1, inNumber)
	if millis = 100 * int(text[at+1]-'0'); end > at+2 {
		if millis += 10 * int(text[at+2]-'0'); end > at+3 {
			millis += int(text[at+3] - '0')
		}
	}
	return millis, end
}
