package static

import (
	"testing"

	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/expect"
	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

func TestPreservesExistingHeadersByDefault(t *testing.T) {
	plugin := sdktest.NewInterceptor(t, "static", sdktest.Options{"key": "dc", "value": "east", "headers": expect.Headers{"empty": ""}})
	expect.HeadersOf(t, plugin.Intercept(expect.With(nil, expect.Headers{"dc": "west"})...),
		expect.Headers{"dc": "east", "empty": ""}, expect.Headers{"dc": "west", "empty": ""})
}

func TestOverwritesOwnAndSharedHeaders(t *testing.T) {
	plugin := sdktest.NewInterceptor(t, "static", sdktest.Options{"key": "dc", "value": "east", "preserve_existing": false})
	east, west := expect.Headers{"dc": "east"}, expect.Headers{"dc": "west"}
	expect.HeadersOf(t, plugin.Intercept(expect.With(west, nil)...), east, east)
	expect.HeadersOf(t, plugin.Intercept(expect.With(west, west)...), east, east)
}

func TestRefusals(t *testing.T) {
	expect.Refusals(t, "static", map[string]sdktest.Options{
		"set key and value, or headers":  nil,
		"key: set value too":             {"key": "k"},
		"value: set key too":             {"value": "v"},
		"key: a header needs a name":     {"key": "", "value": "v"},
		"headers: a header needs a name": {"headers": expect.Headers{"": "v"}},
		"key: headers sets k too":        {"key": "k", "value": "v", "headers": expect.Headers{"k": "w"}},
	})
}
