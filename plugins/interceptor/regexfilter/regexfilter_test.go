package regexfilter

import (
	"testing"

	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/expect"
	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

func TestKeepsOrDropsWhatMatchesAnywhere(t *testing.T) {
	events := sdktest.Events("an ERROR here", "fine", "", "\xff\xfeERROR")
	keep := sdktest.NewInterceptor(t, "regex_filter", sdktest.Options{"regex": "ERROR"})
	expect.Same(t, sdktest.Bodies(keep.Intercept(events...)), []string{"an ERROR here", "\xff\xfeERROR"})
	drop := sdktest.NewInterceptor(t, "regex_filter", sdktest.Options{"regex": "ERROR", "exclude_events": true})
	expect.Same(t, sdktest.Bodies(drop.Intercept(events...)), []string{"fine", ""})
}

func TestAMissingHeaderDoesNotMatch(t *testing.T) {
	plugin := sdktest.NewInterceptor(t, "regex_filter", sdktest.Options{"regex": "^(warn)?$", "header": "level"})
	warn, empty := expect.Headers{"level": "warn"}, expect.Headers{"level": ""}
	expect.HeadersOf(t, plugin.Intercept(expect.With(warn, nil, expect.Headers{"level": "info"}, empty)...), warn, empty)
}

func TestRefusals(t *testing.T) {
	expect.Refusals(t, "regex_filter", map[string]sdktest.Options{"regex: ": {"regex": "("}, "look-around": {"regex": "(?<=a)b"}})
}
