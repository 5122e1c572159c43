// Package expect has the checks that the interceptors' tests share.
package expect

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

// Headers is an event's headers.
type Headers = map[string]string

// Same fails the test unless got equals want. Nil and empty are alike.
func Same[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// With returns an event without a body for each set of headers.
func With(headers ...Headers) (events []sdktest.Event) {
	for _, h := range headers {
		events = append(events, sdktest.Event{Headers: h})
	}
	return events
}

// HeadersOf fails the test unless the events have exactly these headers.
func HeadersOf(t testing.TB, events []sdktest.Event, want ...Headers) {
	t.Helper()
	var got []Headers
	for _, e := range events {
		got = append(got, e.Headers)
	}
	Same(t, got, want)
}

// Refusals fails the test unless the interceptor refuses each set of options with a message that has its key.
func Refusals(t testing.TB, name string, cases map[string]sdktest.Options) {
	t.Helper()
	for want, options := range cases {
		if err := sdktest.Validate(t, "interceptor", name, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with: %s", err, want)
		}
	}
}
