package redact

const (
	minCardDigits = 13
	maxCardDigits = 19
)

// appendCards finds the card numbers in a run of digits, spaces and hyphens.
// The run may hold other numbers too, so one is tried at the start of each group of digits.
func appendCards(spans []span, text []byte, run span) []span {
	for start := run.start; run.end-start >= minCardDigits; start = groupEnd(text, start) + 1 {
		if startsAWord(text, start) {
			if end := cardEnd(text, start); end > start {
				spans = append(spans, span{start, end})
			}
		}
	}
	return spans
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return (c|('a'-'A'))-'a' < 26 }

func groupEnd(text []byte, at int) int {
	for at < len(text) && isDigit(text[at]) {
		at++
	}
	return at
}

// startsAWord rules out the middle of an identifier or of a decimal number, but not what follows an escape such as \n or %3D.
func startsAWord(text []byte, at int) bool {
	switch {
	case at == 0:
		return true
	case isLetter(text[at-1]):
		return at >= 2 && text[at-2] == '\\' || at >= 3 && text[at-3] == '%'
	}
	return text[at-1] != '.' || at < 2 || !isDigit(text[at-2])
}

// cardEnd returns the end of the longest card number at start, or start.
// It is one group of digits, or one of four followed by groups of four to six and a last one of any size.
func cardEnd(text []byte, start int) int {
	var buffer [maxCardDigits]byte
	digits, found := buffer[:0], start
	for at := start; ; {
		end := groupEnd(text, at)
		size := end - at
		if size == 0 || len(digits)+size > maxCardDigits {
			return found
		}
		digits = append(digits, text[at:end]...)
		if (end == len(text) || !isLetter(text[end])) && isIssued(digits) && passesLuhn(digits) {
			found = end
		}
		if end == len(text) || text[end] != ' ' && text[end] != '-' || size < 4 || size > 6 || at == start && size != 4 {
			return found
		}
		at = end + 1
	}
}

// isIssued reports whether a card network gives out numbers of this length with these first digits.
func isIssued(digits []byte) bool {
	n := len(digits)
	if n < minCardDigits {
		return false
	}
	switch prefix := 10*(digits[0]-'0') + digits[1] - '0'; {
	case prefix == 34 || prefix == 37: // American Express
		return n == 15
	case prefix == 30 || prefix == 36 || prefix == 38 || prefix == 39: // Diners Club
		return n == 14 || n == 16
	case prefix >= 40 && prefix <= 49: // Visa
		return n == 13 || n == 16 || n == 19
	case prefix >= 22 && prefix <= 27 || prefix >= 51 && prefix <= 55 || prefix == 81 || prefix == 82: // Mastercard, Mir, RuPay
		return n == 16
	default: // JCB, Maestro, Discover, UnionPay
		return n >= 16 && (prefix == 35 || prefix == 50 || prefix >= 56 && prefix <= 69)
	}
}

func passesLuhn(digits []byte) bool {
	sum := 0
	for i, c := range digits {
		d := int(c - '0')
		if (len(digits)-i)%2 == 0 {
			d = 2*d%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0
}
