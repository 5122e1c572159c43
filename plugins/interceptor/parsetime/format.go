package parsetime

import (
	"errors"
	"strconv"
	"strings"
)

// format is a compiled strftime format.
type format []step

// step is a directive's letter, or with 0 a literal byte.
type step struct{ directive, literal byte }

// The directives that only named formats have.
const (
	timeSeparator = '~' // T or a space
	isoSeconds    = ',' // seconds whose fraction may follow a comma
	optionalZone  = '?'
	unixMicros    = 'u'
	unixNanos     = 'N'
)

// wholeSeconds stands for %S where the format goes on to read the dot itself.
const wholeSeconds = '!'

const publicDirectives = "YymndejHkIlMSfpaAbBzZst"

func namedFormat(name string) string {
	switch strings.ToLower(name) {
	case "iso8601":
		return "%Y-%m-%d%~%H:%M:%,%?"
	case "rfc3339":
		return "%Y-%m-%d%~%H:%M:%S%z"
	case "rfc1123":
		return "%a, %d %b %Y %H:%M:%S %z"
	case "common_log":
		return "%d/%b/%Y:%H:%M:%S %z"
	case "syslog":
		return "%b %d %H:%M:%S"
	case "ctime":
		return "%a %b %d %H:%M:%S %Y"
	case "unix":
		return "%s"
	case "unix_ms":
		return "%t"
	case "unix_us":
		return "%u"
	case "unix_ns":
		return "%N"
	}
	return ""
}

func compile(text string) (f format, err error) {
	rest := namedFormat(text)
	named := rest != ""
	if !named {
		rest = strings.TrimSpace(text)
	}
	if !strings.Contains(rest, "%") {
		return nil, errors.New(strconv.Quote(text) + ` is neither a format such as "%Y-%m-%d %H:%M:%S" nor one of ` +
			"iso8601, rfc3339, rfc1123, common_log, syslog, ctime, unix, unix_ms, unix_us and unix_ns")
	}
	for rest != "" {
		c := rest[0]
		if rest = rest[1:]; c != '%' {
			f = append(f, step{literal: lower(c)})
			continue
		}
		if rest == "" {
			return nil, errors.New(strconv.Quote(text) + " ends in %: write %% for a percent sign")
		}
		switch c, rest = rest[0], rest[1:]; {
		case c == '%':
			f = append(f, step{literal: c})
		case c == 'F':
			rest = "%Y-%m-%d" + rest
		case c == 'T':
			rest = "%H:%M:%S" + rest
		case named || strings.IndexByte(publicDirectives, c) >= 0:
			f = append(f, step{directive: c})
		default:
			return nil, errors.New(strconv.Quote(text) + " has the unknown directive " + strconv.Quote("%"+string(c)))
		}
	}
	for i := range len(f) - 1 {
		if f[i].directive == 'S' && f[i+1].literal == '.' {
			f[i].directive = wholeSeconds
		}
	}
	return f, f.check(text)
}

func (f format) check(text string) error {
	switch {
	case !f.has("stuNj") && (!f.has("mnbB") || !f.has("de")):
		return errors.New(strconv.Quote(text) + " has no date: it needs a month (%m or %b) and a day (%d)")
	case f.has("j") && !f.has("Yy"):
		return errors.New(strconv.Quote(text) + " has a day of the year (%j), so it needs a year")
	case f.has("Il") != f.has("p"):
		return errors.New(strconv.Quote(text) + " must have both %I and %p, or else %H for a 24-hour clock")
	}
	return nil
}

func (f format) has(directives string) bool {
	for _, s := range f {
		if strings.IndexByte(directives, s.directive) >= 0 {
			return true
		}
	}
	return false
}

func (f format) parseWhole(m *moment, text []byte) bool { return f.parse(m, text) == len(text) }

// search finds the first time in text that does not begin or end within a longer word or number.
// Any number would do for a bare Unix time, so that must come first.
func (f format) search(m *moment, text []byte) bool {
	first := f[0]
	anchored := strings.IndexByte("stuN", first.directive) >= 0
	numeric := strings.IndexByte("YymndejHkIlMSf", first.directive) >= 0
	for at, c := range text {
		switch {
		case anchored && at > 0:
			return false
		case numeric && !isDigit(c), first.directive == 0 && lower(c) != first.literal:
		case at > 0 && (isDigit(c) && isDigit(text[at-1]) || isLetter(c) && isLetter(text[at-1])):
		default:
			if length := f.parse(m, text[at:]); length > 0 && !splitsNumber(text, at+length) {
				return true
			}
		}
	}
	return false
}

func splitsNumber(text []byte, at int) bool {
	return at < len(text) && isDigit(text[at]) && isDigit(text[at-1])
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return lower(c)-'a' < 26 }

func lower(c byte) byte {
	if c-'A' < 26 {
		return c + ('a' - 'A')
	}
	return c
}
