package multiplexing

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

// routes writes each value's channels as "required/optional". The value "-" is a missing header.
func routes(t *testing.T, options sdktest.Options, values ...string) (texts []string) {
	options["channels"], options["header"] = []string{"a", "b", "c", "d"}, "state"
	events := make([]sdktest.Event, len(values))
	for i, value := range values {
		if value != "-" {
			events[i].Headers = map[string]string{"state": value}
		}
	}
	for _, r := range sdktest.NewSelector(t, "multiplexing", options).Select(events...) {
		texts = append(texts, strings.Join(r.Required, "")+"/"+strings.Join(r.Optional, ""))
	}
	return texts
}

func TestFollowsFlumesRules(t *testing.T) {
	got := routes(t, sdktest.Options{
		"mapping":  map[string][]string{"CZ": {"a"}, "US": {"b", "c"}},
		"optional": map[string][]string{"US": {"c", "a"}, "DE": {"b", "d"}},
		"default":  "d",
	}, "", "CZ", "CZ", "-", "CZ", "cz", "US", "DE", "FR")
	if diff := cmp.Diff([]string{"d/", "a/", "a/", "d/", "a/", "d/", "bc/a", "d/b", "d/"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestWithoutADefaultAnEventMayHaveNoRoute(t *testing.T) {
	got := routes(t, sdktest.Options{"mapping": map[string]string{"": "a"}, "optional": map[string]string{"DE": "b"}}, "", "-", "DE", "FR")
	if diff := cmp.Diff([]string{"a/", "/", "/b", "/"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestRefusesToRouteNothing(t *testing.T) {
	if err := sdktest.Validate(t, "selector", "multiplexing", sdktest.Options{"header": "h"}); err == nil || !strings.Contains(err.Error(), "set mapping or default") {
		t.Errorf("got %v", err)
	}
}
