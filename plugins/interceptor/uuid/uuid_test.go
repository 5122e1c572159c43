package uuid

import (
	"regexp"
	"testing"

	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/expect"
	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

func TestEachEventGetsItsOwnVersion4(t *testing.T) {
	shape := regexp.MustCompile(`^web-[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	seen := map[string]bool{}
	for _, e := range sdktest.NewInterceptor(t, "uuid", sdktest.Options{"prefix": "web-"}).Intercept(make([]sdktest.Event, 1000)...) {
		if seen[e.Headers["id"]] = true; !shape.MatchString(e.Headers["id"]) {
			t.Fatalf("got %v", e.Headers)
		}
	}
	expect.Same(t, len(seen), 1000)
}

func TestPreservesAnIdentityByDefault(t *testing.T) {
	events := expect.With(expect.Headers{"id": "mine"})
	expect.Same(t, sdktest.NewInterceptor(t, "uuid", nil).Intercept(events...), events)
	out := sdktest.NewInterceptor(t, "uuid", sdktest.Options{"preserve_existing": false}).Intercept(events...)
	expect.Same(t, len(out[0].Headers["id"]), 36)
}
