package sample

import (
	"math"
	"strconv"
	"testing"

	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/expect"
	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

func numbered(n int) (events []sdktest.Event) {
	for i := range n {
		events = append(events, sdktest.Event{Body: strconv.Itoa(i), Headers: expect.Headers{"trace": strconv.Itoa(i)}})
	}
	return events
}

func TestKeepsItsShare(t *testing.T) {
	const n = 20000
	events := numbered(n)
	for _, header := range []string{"", "trace"} {
		for _, rate := range []float64{0, 0.01, 0.5, 1} {
			kept := len(sdktest.NewInterceptor(t, "sample", sdktest.Options{"rate": rate, "header": header}).Intercept(events...))
			if deviation := math.Sqrt(n * rate * (1 - rate)); math.Abs(float64(kept)-n*rate) > 7*deviation {
				t.Errorf("rate %v by %q kept %d of %d", rate, header, kept, n)
			}
		}
	}
}

func TestEveryAgentKeepsTheSameValues(t *testing.T) {
	plugin := sdktest.NewInterceptor(t, "sample", sdktest.Options{"rate": 0.25, "header": "trace"})
	expect.Same(t, sdktest.Bodies(plugin.Intercept(numbered(20)...)), []string{"4", "19"})
}

func TestAnEventWithoutTheHeaderIsKept(t *testing.T) {
	plugin := sdktest.NewInterceptor(t, "sample", sdktest.Options{"rate": 0, "header": "trace"})
	expect.HeadersOf(t, plugin.Intercept(expect.With(nil, expect.Headers{"trace": "1"}, expect.Headers{"trace": ""})...), nil, expect.Headers{"trace": ""})
	expect.Same(t, plugin.Counters["unkeyed"], 2)
}
