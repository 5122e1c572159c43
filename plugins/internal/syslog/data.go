package syslog

// Params calls visit for each parameter of structured data. AppendValue undoes the escapes of a value.
func Params(data []byte, visit func(id, name, value []byte)) { scanData(data, 0, visit) }

// IsData reports whether text is structured data and nothing else.
func IsData(text []byte) bool { return len(text) > 0 && scanData(text, 0, nil) == len(text) }

// scanData returns the end of the elements at start, or start when they are not well formed.
func scanData(text []byte, start int, visit func(id, name, value []byte)) int {
	at := start
	for peek(text, at) == '[' {
		id := Part{at + 1, nameEnd(text, at+1)}
		for at = id.End; peek(text, at) == ' '; at++ {
			name := Part{at + 1, nameEnd(text, at+1)}
			if name.End == name.Start || peek(text, name.End) != '=' || peek(text, name.End+1) != '"' {
				return start
			}
			for at = runEnd(text, name.End+2, inValue); peek(text, at) == '\\'; {
				at = runEnd(text, at+2, inValue)
			}
			if at >= len(text) {
				return start
			}
			if visit != nil {
				visit(id.Of(text), name.Of(text), text[name.End+2:at])
			}
		}
		if id.End == id.Start || peek(text, at) != ']' {
			return start
		}
		at++
	}
	if !endsWord(text, at) {
		return start
	}
	return at
}

// nameEnd allows twice the length that the RFC does, as firewalls need.
func nameEnd(text []byte, at int) int { return min(runEnd(text, at, inDataName), at+64) }

// AppendValue appends a parameter's value without its escapes. Any other backslash stands for itself.
func AppendValue(dst, value []byte) []byte {
	if runEnd(value, 0, inValue) == len(value) {
		return append(dst, value...)
	}
	for i := 0; i < len(value); i++ {
		if next := peek(value, i+1); value[i] == '\\' && (next == '"' || next == '\\' || next == ']') {
			i++
		}
		dst = append(dst, value[i])
	}
	return dst
}
