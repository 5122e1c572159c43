package host

import (
	"testing"

	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/expect"
	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

func TestNamesTheMachine(t *testing.T) {
	for _, c := range []struct {
		options sdktest.Options
		want    expect.Headers
	}{
		{nil, expect.Headers{"host": "192.0.2.1"}},
		{sdktest.Options{"@ip": ""}, expect.Headers{"host": "agent.test"}},
		{sdktest.Options{"use_ip": false, "host_header": "via"}, expect.Headers{"host": "sender", "via": "agent.test"}},
		{sdktest.Options{"preserve_existing": true}, expect.Headers{"host": "sender"}},
	} {
		expect.HeadersOf(t, sdktest.NewInterceptor(t, "host", c.options).Intercept(expect.With(expect.Headers{"host": "sender"})...), c.want)
	}
}
