package timestamp

import (
	"strconv"
	"testing"
	"time"

	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/expect"
	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

func TestSetsThePresentTime(t *testing.T) {
	before := time.Now().UnixMilli()
	for _, e := range sdktest.NewInterceptor(t, "timestamp", nil).Intercept(expect.With(nil, expect.Headers{"timestamp": "1"})...) {
		if millis, _ := strconv.ParseInt(e.Headers["timestamp"], 10, 64); millis < before || millis > time.Now().UnixMilli() {
			t.Errorf("got %v, want about %d", e.Headers, before)
		}
	}
}

func TestPreservesAnExistingTime(t *testing.T) {
	plugin := sdktest.NewInterceptor(t, "timestamp", sdktest.Options{"header_name": "at", "preserve_existing": true})
	out := plugin.Intercept(expect.With(expect.Headers{"at": "1"}, nil)...)
	expect.Same(t, []any{out[0].Headers["at"], len(out[1].Headers["at"])}, []any{"1", 13})
}

func TestRefusals(t *testing.T) {
	expect.Refusals(t, "timestamp", map[string]sdktest.Options{"header_name: a header needs a name": {"header_name": ""}})
}
