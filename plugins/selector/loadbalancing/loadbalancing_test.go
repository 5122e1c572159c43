package loadbalancing

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

var channels = []string{"a", "b", "c"}

func TestRoundRobinGoesOnAcrossBatches(t *testing.T) {
	selector := sdktest.NewSelector(t, "load_balancing", sdktest.Options{"channels": channels})
	var got []string
	for range 2 {
		for _, route := range selector.Select(sdktest.Events("", "")...) {
			got = append(got, route.Required...)
		}
	}
	if diff := cmp.Diff([]string{"a", "b", "c", "a"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestRandomIsEvenButNotInTurn(t *testing.T) {
	routes := sdktest.NewSelector(t, "load_balancing", sdktest.Options{"channels": channels, "policy": "random"}).Select(make([]sdktest.Event, 9001)...)
	pairs := map[string]int{}
	for i, route := range routes[1:] {
		pairs[routes[i].Required[0]+route.Required[0]]++
	}
	for _, count := range pairs {
		if count < 700 || count > 1300 {
			t.Fatalf("neighbours went to %v", pairs)
		}
	}
}
