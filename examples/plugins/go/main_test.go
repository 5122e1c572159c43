package main

import (
	"testing"

	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

func TestAnonymize(t *testing.T) {
	plugin := sdktest.NewInterceptor(t, "anonymize_ip", nil)
	for body, want := range map[string]string{
		"":                                 "",
		"192.0.2.77 - - GET /":             "192.0.2.0 - - GET /",
		"from 192.0.2.77:80 to 10.1.2.3.":  "from 192.0.2.0:80 to 10.1.2.0.",
		"peer:192.0.2.77: refused":         "peer:192.0.2.0: refused",
		"[2001:DB8:1:2::3]:443":            "[2001:db8:1::]:443",
		"2001:db8:1:2:3:4:5:6: reset":      "2001:db8:1::: reset",
		"::ffff:192.0.2.77":                "192.0.2.0",
		"v1.2.3.4 1.2.3.4.5 999.1.1.1":     "v1.2.3.4 1.2.3.4.5 999.1.1.1",
		"12:30:59 std::fs dead::beefsteak": "12:30:59 std::fs dead::beefsteak",
	} {
		if got := plugin.Intercept(sdktest.Event{Body: body})[0].Body; got != want {
			t.Errorf("%q became %q, want %q", body, got, want)
		}
	}
}
