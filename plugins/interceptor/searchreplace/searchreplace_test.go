package searchreplace

import (
	"regexp"
	"testing"

	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/expect"
	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

func TestReplacesEveryMatch(t *testing.T) {
	for _, c := range []struct{ pattern, replacement, body, want string }{
		{`\d+`, "#", "a1 b22 \xff", "a# b# \xff"},
		{`^\w+ `, "", "one two three", "two three"},
		{`(\w+)=(\w+)`, "$2_$1", "a=b c=d", "b_a d_c"},
		{`(a)`, "$10", "a", "a0"},
		{`(?P<n>\d)`, "${n}x $n $$ ${1}", "7", "7x 7 $ 7"},
		{`(?P<n>a)|(?P<n>b)`, "<$n>", "ab", "<a><b>"},
		{`a(x)?`, "[$1$0]", "a", "[a]"},
		{``, "-", "é!", "-é-!-"},
		{`z`, "y", "untouched", "untouched"},
	} {
		plugin := sdktest.NewInterceptor(t, "search_replace", sdktest.Options{"search_pattern": c.pattern, "replace_string": c.replacement})
		expect.Same(t, sdktest.Bodies(plugin.Intercept(sdktest.Events(c.body, c.body)...)), []string{c.want, c.want})
	}
}

func TestRefusals(t *testing.T) {
	expect.Refusals(t, "search_replace", map[string]sdktest.Options{
		`replace_string: search_pattern has no group "2"`: {"search_pattern": "(a)", "replace_string": "$2"},
		"write $$ for a dollar sign":                      {"search_pattern": "a", "replace_string": "5$"},
		"search_pattern: ":                                {"search_pattern": "["},
	})
}

// FuzzReplacement compares with package regexp wherever the two syntaxes agree, which is when every reference has braces.
func FuzzReplacement(f *testing.F) {
	const pattern = `(?P<word>[a-z]+)(\d)?`
	reference, braced := regexp.MustCompile(pattern), regexp.MustCompile(`^(?:[^$]|\$\$|\$\{(?:[012]|word)\})*$`)
	f.Add("${2}$$${word}", "ab1 c")
	f.Add("$1$word${", "x")
	f.Fuzz(func(t *testing.T, replacement, body string) {
		options := sdktest.Options{"search_pattern": pattern, "replace_string": replacement}
		if sdktest.Validate(t, "interceptor", "search_replace", options) != nil && !braced.MatchString(replacement) {
			return
		}
		out := sdktest.NewInterceptor(t, "search_replace", options).Intercept(sdktest.Event{Body: body})
		if braced.MatchString(replacement) {
			expect.Same(t, out[0].Body, reference.ReplaceAllString(body, replacement))
		}
	})
}
