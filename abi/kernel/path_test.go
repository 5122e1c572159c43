package kernel

import (
	"errors"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/flumewasm/flumewasm/abi"
)

func TestEscapedValues(t *testing.T) {
	for _, c := range [][3]string{
		{"web-1.example.com", "web-1.example.com", "web-1.example.com"},
		{"../../x", "%2E.%2F..%2Fx", "..%2F..%2Fx"},
		{"..", "%2E.", "~.."},
		{".", "%2E", "~."},
		{"a\nb\x00\\ %~", "a%0Ab%00%5C%20%25%7E", "a%0Ab%00%5C%20%25%7E"},
		{"é\xff\u202e", "é%FF%E2%80%AE", "%C3%A9%FF%E2%80%AE"},
		{"a=b&c@d:1", "a=b%26c@d:1", "a%3Db%26c%40d%3A1"},
		{"", "_empty", "_empty"},
		{"_missing", "%5Fmissing", "%5Fmissing"},
	} {
		for i, escape := range []string{"path", "url"} {
			if got := expand(t, "{h}/{none}", withHeaders(batchOf(""), "h", c[0]), "escape", escape); got != c[1+i]+"/_missing" {
				t.Errorf("%q in a %s gives %s", c[0], escape, got)
			}
		}
	}
}

func TestLongValuesShareAName(t *testing.T) {
	names := strings.Split(expand(t, "{body}/%Y-{body}-{body}-{body}.log", batchOf(strings.Repeat("x", 5000)), "escape", "path"), "/")
	if len(names[0]) != maxPathValue || len(names[1]) > maxPathName {
		t.Errorf("names of %d and %d bytes", len(names[0]), len(names[1]))
	}
}

func FuzzValuesStayOneDistinctElement(f *testing.F) {
	f.Add("../a", "%2E.%2Fa", int64(0))
	f.Add(strings.Repeat("é/", 500)+"a", strings.Repeat("é/", 500)+"b", int64(earliestMillis))
	f.Add("", "_empty", int64(latestMillis))
	const template = "{body}/" + everyEscape + ".{body}"
	_, _, match, err := PathPattern(template)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, a, b string, millis int64) {
		for escape, limit := range map[string]int{"path": maxPathValue, "url": maxURLValue} {
			got := render(t, batchOf(a, b), "format", "template", "template", "{body}", "escape", escape)
			name := got[0]
			if (name == got[1]) != (a == b) || len(name) > limit || !filepath.IsLocal(name) || name == "." || !utf8.ValidString(name) ||
				strings.ContainsAny(name, `/\?#& `) || strings.ContainsFunc(name, unicode.IsControl) {
				t.Fatalf("in a %s: %q", escape, got)
			}
			if plain, err := url.PathUnescape(name); err != nil || plain != a && name != emptyWord && !strings.Contains(name, digestMark) {
				t.Fatalf("%q stands for %q: %v", name, plain, err)
			}
		}
		in := withHeaders(batchOf(a), "timestamp", strconv.FormatInt(millis, 10))
		if path := expand(t, template, in, "escape", "path", "time_zone", "Pacific/Kiritimati"); !match(path) {
			t.Fatalf("%q is outside its own pattern", path)
		}
	})
}

func TestPathPattern(t *testing.T) {
	for _, c := range []struct {
		template, dir, rest string
		in, out             []string
	}{
		{"a.log", ".", "a.log", []string{"a.log"}, []string{"axlog", "a.log\n", "b/a.log", ""}},
		{"/a.log", "/", "a.log", nil, nil},
		{"../o%%{{t}}//a{{b}}", "../o%{t}", "a{{b}}", []string{"a{b}"}, []string{"ax"}},
		{"{h}", ".", "{h}", []string{"a", "_missing", "%2E."}, []string{"", ".", "..", ".ssh", "a/b", "a\x00"}},
		{
			"/var/out/d%Y-%m-%d/{status}.log", "/var/out", "d%Y-%m-%d/{status}.log",
			[]string{"d2024-12-31/500.log", "d2024-01-01/é.1.log"},
			[]string{"d2024-13-01/500.log", "d2024-12-31/../x.log", "d2024-12-31/a/b.log", "d2024-12-31/500.txt", "d2024-12-31"},
		},
		{"out/%D.log", "out", "%m/%d/%y.log", []string{"03/04/05.log"}, nil},
	} {
		dir, rest, match, err := PathPattern(c.template)
		if err != nil || dir != c.dir || rest != c.rest {
			t.Fatalf("%s: %q, %q, %v", c.template, dir, rest, err)
		}
		for i, path := range append(c.in, c.out...) {
			if match(path) != (i < len(c.in)) {
				t.Errorf("%s: match(%q) = %v", c.template, path, match(path))
			}
		}
	}
	for _, bad := range []string{"", "out/", "out/..", "{h}/", "{h}/../x", "%Y//x", "a\x00/b", "%{h}", "\xff"} {
		if _, _, _, err := PathPattern(bad); !errors.Is(err, abi.Invalid) {
			t.Errorf("%q: %v", bad, err)
		}
	}
}

func TestQuotedTextRendersAsItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("{{}}%Ya/[")), 0, 20, -1).Draw(t, "text")
		if got := expand(t, QuoteTemplate(text)+"{body}"+QuoteTemplate("/"), batchOf("!")); got != text+"!/" {
			t.Fatalf("%q gives %q", QuoteTemplate(text), got)
		}
		if dir, _, match, err := PathPattern(QuoteTemplate(text+"d") + "/{h}.log"); err != nil || dir != text+"d" || !match("x.log") {
			t.Fatalf("the directory is %q: %v", dir, err)
		}
	})
}
