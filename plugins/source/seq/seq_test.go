package seq

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

func TestCountsOnAfterAFailedCommit(t *testing.T) {
	source := sdktest.NewSource(t, "seq", sdktest.Options{"total_events": 5, "batch_size": 2})
	source.CommitErrors = []error{nil, errors.New("broken")}
	if first, second := source.Run(), source.Run(); first == nil || second != nil || !source.Done {
		t.Fatalf("got %v, then %v", first, second)
	}
	if diff := cmp.Diff(sdktest.Events("0", "1", "2", "3", "4"), source.Events); diff != "" {
		t.Error(diff)
	}
}

func TestEnds(t *testing.T) {
	for want, options := range map[int]sdktest.Options{0: {"total_events": 0}, 3: {"@once": true, "batch_size": 3}} {
		source := sdktest.NewSource(t, "seq", options)
		if err := source.Run(); err != nil || !source.Done || len(source.Events) != want {
			t.Errorf("%v gave %d events and %v", options, len(source.Events), err)
		}
	}
}
