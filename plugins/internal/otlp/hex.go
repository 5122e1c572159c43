package otlp

import "strings"

// Package encoding/hex would link fmt and os into the guest.

const hexDigits = "0123456789abcdef0123456789ABCDEF"

func appendHex(out, id []byte) []byte {
	for _, c := range id {
		out = append(out, hexDigits[c>>4], hexDigits[c&15])
	}
	return out
}

// appendFromHex takes either letter case.
func appendFromHex(out, digits []byte) (_ []byte, ok bool) {
	for ; len(digits) >= 2; digits = digits[2:] {
		high, low := strings.IndexByte(hexDigits, digits[0]), strings.IndexByte(hexDigits, digits[1])
		if high < 0 || low < 0 {
			return out, false
		}
		out = append(out, byte(high<<4|low&15))
	}
	return out, len(digits) == 0
}
