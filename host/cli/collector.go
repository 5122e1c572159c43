package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// A large heap is mostly batches, which hold no pointers and cost the collector little, so it need not double between
// collections. A small one would be collected all the time if it could grow by only that share.
const (
	headroomPercent = 10
	leastHeadroom   = 4 << 20
)

// paceCollector sets GOGC now, and anew after each collection.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(headroomPercent, 100*leastHeadroom/max(live[0].Value.Uint64(), leastHeadroom))))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}
