package parsetime

// scanner is the text that is left to read. After a mismatch, failed is set and results mean nothing.
type scanner struct {
	text   []byte
	at     int
	failed bool
}

// parse reads a time from the start of text, and returns its length or -1.
func (f format) parse(m *moment, text []byte) int {
	*m = moment{}
	s := scanner{text: text}
	for _, step := range f {
		switch {
		case step.directive != 0:
			s.directive(m, step.directive)
		case step.literal == ' ':
			s.require(s.peek(0) == ' ' || s.peek(0) == '\t')
			s.skipSpace()
		default:
			s.require(s.at < len(text) && lower(text[s.at]) == step.literal)
			s.at++
		}
		if s.failed {
			return -1
		}
	}
	if !m.settle() {
		return -1
	}
	return s.at
}

func (s *scanner) directive(m *moment, letter byte) {
	switch letter {
	case 'Y':
		m.year = s.number(4, 4, 1000, 9999)
	case 'y': // as in POSIX, 69 is 1969 and 68 is 2068
		m.year = 1969 + (s.number(2, 2, 0, 99)+31)%100
	case 'm', 'n':
		m.month = s.number(1, 2, 1, 12)
	case 'b', 'B':
		m.month = 1 + s.name(months[:])
	case 'a', 'A':
		s.name(weekdays[:])
	case 'd', 'e':
		s.accept(' ')
		m.day = s.number(1, 2, 1, 31)
	case 'j':
		m.yearDay = s.number(1, 3, 1, 366)
	case 'H', 'k':
		s.accept(' ')
		m.hour = s.number(1, 2, 0, 23)
	case 'I', 'l':
		s.accept(' ')
		m.hour = s.number(1, 2, 1, 12) % 12
	case 'p':
		m.afternoon = s.word("pm")
		s.require(m.afternoon || s.word("am"))
	case 'M':
		m.minute = s.number(2, 2, 0, 59)
	case 'S', wholeSeconds, isoSeconds:
		m.second = s.number(2, 2, 0, 60)
		if c := s.peek(0); isDigit(s.peek(1)) && (c == '.' && letter != wholeSeconds || c == ',' && letter == isoSeconds) {
			s.at++
			m.millis = s.fraction()
		}
	case 'f':
		m.millis = s.fraction()
	case timeSeparator:
		s.require(s.accept('t') || s.accept(' '))
	case 'z', 'Z':
		s.require(s.zone(m))
	case optionalZone:
		s.optionalZone(m)
	default:
		s.unix(m, letter)
	}
}

var (
	months   = [...]string{"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december"}
	weekdays = [...]string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
)

func (s *scanner) require(holds bool) { s.failed = s.failed || !holds }

func (s *scanner) peek(ahead int) byte {
	if s.at+ahead < len(s.text) {
		return s.text[s.at+ahead]
	}
	return 0
}

func (s *scanner) accept(c byte) bool {
	if lower(s.peek(0)) != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) skipSpace() {
	for s.accept(' ') || s.accept('\t') {
	}
}

func (s *scanner) word(word string) bool {
	for i := range len(word) {
		if lower(s.peek(i)) != word[i] {
			return false
		}
	}
	s.at += len(word)
	return true
}

// name reads one of names, or its first three letters.
func (s *scanner) name(names []string) int {
	first := lower(s.peek(0))
	for i, name := range names {
		if name[0] == first && s.word(name[:3]) {
			s.word(name[3:])
			return i
		}
	}
	s.failed = true
	return 0
}

func (s *scanner) digits(most int) (n uint64, count int) {
	for ; count < most && isDigit(s.peek(count)); count++ {
		n = 10*n + uint64(s.peek(count)-'0')
	}
	s.at += count
	return n, count
}

func (s *scanner) number(fewestDigits, mostDigits, least, most int) int {
	n, count := s.digits(mostDigits)
	s.require(count >= fewestDigits && int(n) >= least && int(n) <= most)
	return int(n)
}

// fraction reads the digits behind a decimal point, as thousandths.
func (s *scanner) fraction() int {
	n, count := s.digits(3)
	s.require(count > 0)
	for ; count < 3; count++ {
		n *= 10
	}
	s.digits(16)
	return int(n)
}

// zone reads Z, UTC, GMT, +01, +0100 or +01:00. Other abbreviations mean different things in different countries.
func (s *scanner) zone(m *moment) bool {
	named := s.word("utc") || s.word("gmt")
	sign := s.peek(0)
	if sign != '+' && sign != '-' || !isDigit(s.peek(1)) {
		m.zoned = (named || s.accept('z')) && !isLetter(s.peek(0))
		return m.zoned
	}
	s.at++
	m.offset, m.zoned = 3600*s.number(2, 2, 0, 23), true
	if s.peek(0) == ':' && isDigit(s.peek(1)) {
		s.at++
	}
	if isDigit(s.peek(0)) {
		m.offset += 60 * s.number(2, 2, 0, 59)
	}
	if sign == '-' {
		m.offset = -m.offset
	}
	return !s.failed
}

// optionalZone allows a space first, but then wants more than the Z or -12 with which a message might begin.
func (s *scanner) optionalZone(m *moment) {
	before := *s
	spaced := s.accept(' ')
	start, first := s.at, s.peek(0)
	if !s.zone(m) || isDigit(s.peek(0)) || spaced && (lower(first) == 'z' || !isLetter(first) && s.at-start < len("+0100")) {
		*s, m.zoned, m.offset = before, false, 0
	}
}

func (s *scanner) unix(m *moment, unit byte) {
	const latestMillis = 253402300799999 // the end of the year 9999
	n, count := s.digits(19)
	s.require(count > 0)
	fraction := 0
	if s.peek(0) == '.' && isDigit(s.peek(1)) {
		s.at++
		fraction = s.fraction()
		s.require(s.peek(0) != '.' || !isDigit(s.peek(1))) // that would be an IP address or a version
	}
	switch unit {
	case 's':
		n = 1000*min(n, latestMillis) + uint64(fraction)
	case unixMicros:
		n /= 1e3
	case unixNanos:
		n /= 1e6
	}
	s.require(n <= latestMillis)
	m.unixMillis, m.isUnix = int64(n), true
}
