package pattern

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/flumewasm/flumewasm/abi/kernel/internal/meter"
)

func ints(match []int32) (out []int) {
	for _, n := range match {
		out = append(out, int(n))
	}
	return out
}

// compare checks every engine against package regexp.
func compare(t *testing.T, p *Pattern, want *regexp.Regexp, text []byte) {
	t.Helper()
	m := new(meter.Meter)
	if got := p.Test(m, text); got != want.Match(text) {
		t.Fatalf("%q on %.200q: Test = %v", want, text, got)
	}
	var all [][]int
	for match := range p.All(m, text) {
		all = append(all, ints(match))
	}
	expected := want.FindAllSubmatchIndex(text, -1)
	if !slices.EqualFunc(all, expected, slices.Equal) {
		t.Fatalf("%q on %.200q: All = %v, want %v", want, text, all, expected)
	}
	if low, end := p.dfa.search(m, text, 0, false); end >= 0 {
		if !searchInStep(m, p.prog, text, low, end, p.match) || !slices.Equal(ints(p.match), expected[0]) {
			t.Fatalf("%q on %.200q: in step = %v, want %v", want, text, p.match, expected[0])
		}
	}
}

func pick(r *rand.Rand, from ...string) string { return from[r.IntN(len(from))] }

func randomPattern(r *rand.Rand, depth int) string {
	if depth == 0 {
		return pick(r, "a", "b", "ab", "k", "@", " ", "é", ".", `\n`, `\w`, `\S`, `\d`, "[^a]", "[ab]", `\pL`, `\x{fffd}`, "", "^", "$", `\b`, `\B`, `\z`)
	}
	sub := func() string { return randomPattern(r, r.IntN(depth)) }
	switch r.IntN(7) {
	case 0:
		return sub() + "|" + sub()
	case 1:
		return pick(r, "(", "(", "(?i:", "(?m:", "(?s:") + sub() + ")"
	case 2, 3:
		return pick(r, "(", "(?:") + sub() + ")" + pick(r, "*", "+", "?", "*?", "+?", "??", "{2}", "{0,2}", "{2,}", "{0}")
	}
	return sub() + sub() + sub()
}

func TestRandomPatternsAgreeWithRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 8000 {
		source := randomPattern(r, 1+r.IntN(5))
		p, err := Compile(source)
		if err != nil {
			t.Fatalf("%q: %v", source, err)
		}
		want := regexp.MustCompile(source)
		for range 12 {
			var text []byte
			for range r.IntN(14) {
				text = append(text, pick(r, "a", "a", "b", "ab", "A", "K", "\u212a", "@", " ", "\n", "1", "é", "É", "\xff", "\xc3", "\xa9", "\ufffd")...)
			}
			compare(t, p, want, text)
		}
	}
}

func TestLongTextsAgreeWithRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	noise := make([]byte, 3*meter.Stride)
	for i := range noise {
		noise[i] = "ab"[r.IntN(2)]
	}
	for _, c := range []struct{ why, source, text string }{
		{"the cache fills", `a[ab]{16}(c)`, string(noise) + "abbbbbbbbbbbbbbbbc"},
		{"too many choices", `(?:(a)|(b))*c`, string(noise) + "c"},
		{"too wide a window", `(\w+?)(?:x?){40}c`, string(noise) + "c"},
		{"a long skip", `\b(X|Yé)`, string(noise) + "X Yé"},
		{"a literal across windows", `needle`, strings.Repeat("a", 1<<20-3) + "needle"},
		{"a long literal", strings.Repeat("é", 40) + "x", strings.Repeat("é", 90) + "x"},
	} {
		t.Run(c.why, func(t *testing.T) {
			p, err := Compile(c.source)
			if err != nil {
				t.Fatal(err)
			}
			compare(t, p, regexp.MustCompile(c.source), []byte(c.text))
			if p.dfa.size > maxCacheBytes+4096 {
				t.Errorf("the cache holds %d bytes", p.dfa.size)
			}
		})
	}
}

func FuzzAgreesWithRegexp(f *testing.F) {
	for _, source := range []string{`" (?P<status>[0-9]{3}) `, `/healthz`, `(?i)\b(k+|é)*?$`, `(|a)*`, `(?m)^(\S+) (.*)$`, `[\w.]+@\w+`} {
		f.Add(source, []byte("\"GET /healthz\" 200 a@b K\xffé\naa"))
	}
	f.Fuzz(func(t *testing.T, source string, text []byte) {
		p, err := Compile(source)
		if err != nil || len(p.prog.Inst)*len(text) > 1<<18 {
			return
		}
		want, err := regexp.Compile(source)
		if err != nil {
			t.Fatalf("%q compiled, but regexp says: %v", source, err)
		}
		compare(t, p, want, text)
	})
}
