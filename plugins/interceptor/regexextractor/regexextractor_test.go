package regexextractor

import (
	"testing"

	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/expect"
	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

func TestGroupsOfTheFirstMatchBecomeHeaders(t *testing.T) {
	plugin := sdktest.NewInterceptor(t, "regex_extractor", sdktest.Options{"regex": `(?P<code>\d{3})(?: (?P<word>[a-z]*);)?`})
	expect.HeadersOf(t, plugin.Intercept(sdktest.Events("x 200 ok; 404 gone;", "500", "301 ;", "none")...),
		expect.Headers{"code": "200", "word": "ok"}, expect.Headers{"code": "500"}, expect.Headers{"code": "301", "word": ""}, nil)
	expect.Same(t, plugin.Counters["unmatched"], 1)
}

func TestSerializersNameGroupsInOrder(t *testing.T) {
	plugin := sdktest.NewInterceptor(t, "regex_extractor", sdktest.Options{
		"regex": `(\w+)_(?P<ns>\w+)-(\w+)\.(log)`, "serializers": []string{"k8s.pod", "", "id"}, "header": "file",
	})
	expect.HeadersOf(t, plugin.Intercept(expect.With(expect.Headers{"file": "web_prod-1.log"}, nil)...),
		expect.Headers{"file": "web_prod-1.log", "k8s.pod": "web", "ns": "prod", "id": "1"}, nil)
}

func TestRefusals(t *testing.T) {
	expect.Refusals(t, "regex_extractor", map[string]sdktest.Options{
		"regex: no group has a name":            {"regex": "(a)"},
		"serializers: there are more names (2)": {"regex": "(a)", "serializers": []string{"x", "y"}},
	})
}
