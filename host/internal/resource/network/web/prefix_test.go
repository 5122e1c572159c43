package web

import (
	"net/url"
	"path"
	"strings"
	"testing"
)

func FuzzATargetStaysBelowThePrefix(f *testing.F) {
	for _, seed := range []string{"", "/a%2Fb", "/../x", "/%252e%252e/x", "//b.test", "/.%2e", "@b.test", "/a#b"} {
		f.Add(seed, "x=1&d%62=b")
		f.Add(seed, "x=1")
	}
	prefix, err := ParsePrefix("https://a.test/in?db=a")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, suffix, query string) {
		target, err := prefix.resolve(suffix, query)
		if err != nil {
			return
		}
		sent, err := url.Parse(target.String())
		if err != nil || sent.Host != "a.test" || !strings.HasPrefix(path.Clean(sent.Path)+"/", "/in/") || strings.Join(sent.Query()["db"], ",") != "a" {
			t.Fatalf("%q and %q give %s (%v)", suffix, query, target, err)
		}
	})
}
