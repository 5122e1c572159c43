package replicating

import (
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

func TestOptionalChannelsAreNotRequired(t *testing.T) {
	selector := sdktest.NewSelector(t, "replicating", sdktest.Options{"channels": []string{"a", "b", "c"}, "optional": "b"})
	route := sdktest.Route{Required: []string{"a", "c"}, Optional: []string{"b"}}
	if diff := cmp.Diff([]sdktest.Route{route, route}, selector.Select(sdktest.Events("1", "2")...)); diff != "" {
		t.Error(diff)
	}
}

func TestReachesTheMostChannelsThatASourceMayHave(t *testing.T) {
	var channels []string
	for i := range 64 {
		channels = append(channels, strconv.Itoa(i))
	}
	routes := sdktest.NewSelector(t, "replicating", sdktest.Options{"channels": channels}).Select(sdktest.Event{})
	if diff := cmp.Diff([]sdktest.Route{{Required: channels}}, routes); diff != "" {
		t.Error(diff)
	}
}
