package abi

import (
	"bytes"
	"errors"
	"math"
	"testing"
)

func TestPairs(t *testing.T) {
	if got := Pairs(nil).AddString("k", "vv"); string(got) != "\x01\x00\x00\x00k\x02\x00\x00\x00vv" {
		t.Errorf("%q", got)
	}
	p := Pairs(nil).AddString("s", "first").AddString("s", "second").AddInt("n", math.MinInt64).AddBool("b", true).Add("", nil)
	if p.Text("s") != "first" || p.Int("n") != math.MinInt64 || !p.Bool("b") || p.Int("s") != 0 || p.Bool("s") || p.Text("none") != "" {
		t.Errorf("wrong values from %q", p)
	}
	_, empty := p.Get("")
	if _, none := p.Get("none"); none || !empty {
		t.Errorf("an empty pair is found: %v; a missing one: %v", empty, none)
	}
	whole := 0
	for cut := range len(p) + 1 {
		if p[:cut].Valid() {
			whole++
		}
	}
	if whole != 6 {
		t.Errorf("%d prefixes of 5 pairs are valid", whole)
	}
}

func FuzzPairs(f *testing.F) {
	f.Add([]byte(Pairs(nil).AddString("a", "b").Add("", nil)))
	f.Add([]byte("\xff\xff\xff\xff\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, p []byte) {
		var again Pairs
		for key, value := range Pairs(p).All() {
			if again = again.Add(string(key), value); cap(key) != len(key) || cap(value) != len(value) {
				t.Fatal("appending to a field would change the next")
			}
		}
		if !bytes.HasPrefix(p, again) || Pairs(p).Valid() != (len(again) == len(p)) {
			t.Fatalf("read back as %q", again)
		}
	})
}

func TestStatus(t *testing.T) {
	for status, want := range map[Status]string{Failed: "failed", TooLarge: "too large", TimedOut: "timed out", 0: "status 0", -99: "status -99", math.MinInt32: "status -2147483648"} {
		if status.Error() != want {
			t.Errorf("%d is %q", status, status.Error())
		}
	}
	if err := error(&Error{Full, "no room"}); !errors.Is(err, Full) || errors.Is(err, Failed) || err.Error() != "no room" {
		t.Error(err)
	}
}
