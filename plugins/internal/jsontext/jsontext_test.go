package jsontext

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func discard(text string) error {
	var r Reader
	r.Reset([]byte(text))
	if r.Discard(); !r.Ended() {
		r.Fail("more follows")
	}
	return r.Err()
}

func TestDiscardNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":[1,}`: "at byte 8: a value must be", `[1 2]`: "expected , or ]", `{"a"`: "ends early",
		strings.Repeat("[", 1<<20): "nest more than 512 deep",
	} {
		if err := discard(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzAgreesWithTheStandardLibrary(f *testing.F) {
	f.Add("{\"a\":\r\n[1.5e3,null,true,{}],\"b\":\"\\u00e9\\n\"}")
	f.Add("01234567\"\\\x00\x1f\x7f é\xff\xe2\x82 0123456789\n")
	f.Fuzz(func(t *testing.T, text string) {
		var back string
		if encoded := AppendString(nil, []byte(text)); json.Unmarshal(encoded, &back) != nil || back != string([]rune(text)) {
			t.Fatalf("%q is written as %s", text, encoded)
		}
		err := discard(text)
		if !json.Valid([]byte(text)) || len(text) > MaxDepth {
			return
		}
		if line := AppendLine(nil, []byte(text)); err != nil || !json.Valid(line) || bytes.ContainsAny(line, "\r\n") {
			t.Fatalf("%q gives %v, and the line %q", text, err, line)
		}
	})
}
