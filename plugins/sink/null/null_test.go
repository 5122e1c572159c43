package null

import (
	"testing"

	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

func TestEmptiesItsChannel(t *testing.T) {
	sink := sdktest.NewSink(t, "null", sdktest.Options{"batch_size": 2})
	sink.Events = sdktest.Events("a", "b", "c")
	if err := sink.Run(); err != nil || len(sink.Events) != 0 || sink.Commits != 2 {
		t.Errorf("got %v, with %v left after %d commits", err, sink.Events, sink.Commits)
	}
}
