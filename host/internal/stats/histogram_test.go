package stats

import (
	"testing"
	"time"
)

func TestABucketHoldsItsOwnBound(t *testing.T) {
	var h Histogram
	for _, d := range []time.Duration{0, Bounds[0], Bounds[0] + 1, time.Hour} {
		h.Observe(d)
	}
	if want := (Histogram{Buckets: [len(Bounds)]uint64{2, 1}, Count: 4, Sum: time.Hour + 2*Bounds[0] + 1}); h != want {
		t.Fatalf("got %v, want %v", h, want)
	}
}
