package stats

import (
	"slices"
	"time"
)

// Bounds are the upper ends of a Histogram's buckets, from a commit in memory to a disk in trouble.
var Bounds = [...]time.Duration{
	25 * time.Microsecond, 100 * time.Microsecond, 250 * time.Microsecond,
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond,
	100 * time.Millisecond, 250 * time.Millisecond, time.Second, 2500 * time.Millisecond, 10 * time.Second,
}

// Histogram is a plain value, so that a snapshot of it is an assignment.
type Histogram struct {
	Buckets [len(Bounds)]uint64 // not cumulative; what is past the last bound is only in Count
	Count   uint64
	Sum     time.Duration
}

// Observe counts one duration.
func (h *Histogram) Observe(d time.Duration) {
	if i, _ := slices.BinarySearch(Bounds[:], d); i < len(Bounds) {
		h.Buckets[i]++
	}
	h.Count++
	h.Sum += d
}
