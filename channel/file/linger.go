package file

import (
	"runtime"
	"time"
)

// pace is what a lane remembers of its last group.
type pace struct {
	lastSync time.Duration // belongs to whoever writes
	expected int           // the commits that the last group released, and those that waited behind it
	rest     int           // groups to go before lingering is tried again
}

// linger gives the commits that the last sync released a moment to come back. Without it, busy committers
// fall into two halves that take turns, and each sync carries half of what it could.
// It yields and does not sleep, because a timer is coarser than a fast disk. It needs mu.
func (c *Channel) linger(l *lane) {
	const (
		longest       = 100 * time.Microsecond
		restAfterMiss = 16
	)
	if len(l.queue) >= l.pace.expected {
		return
	}
	if l.pace.rest > 0 {
		l.pace.rest--
		return
	}
	before, deadline := len(l.queue), time.Now().Add(min(l.pace.lastSync/2, longest))
	for len(l.queue) < l.pace.expected && time.Now().Before(deadline) {
		c.mu.Unlock()
		runtime.Gosched()
		c.mu.Lock()
	}
	if len(l.queue) == before {
		l.pace.rest = restAfterMiss
	}
}
