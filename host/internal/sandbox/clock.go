package sandbox

import (
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

var epoch = time.Now()

func monotonic() time.Duration { return time.Since(epoch) }

// clock decides when a call has had its time.
//
// The deadline alone would blame a guest for a paused or starved process. So a call expires only
// when its timeout has elapsed and it has also shown that it used half of that. A running guest
// reports many times a millisecond, so a long gap between two reports proves only a little use.
// Once past the deadline, the thread's CPU time settles what a long gap was.
type clock struct {
	timeout  time.Duration // 0 for none
	mark     time.Duration // of the last report
	elapsed  time.Duration
	used     time.Duration
	overtime bool // the goroutine is locked to its thread
	cpuMark  time.Duration
	busy     atomic.Int64 // over all calls
}

func (c *clock) start() {
	c.endOvertime()
	c.mark, c.elapsed, c.used = monotonic(), 0, 0
}

func (c *clock) stop() {
	c.work()
	c.endOvertime()
}

// skip moves on without charging, and returns the time since the last report.
func (c *clock) skip() time.Duration {
	previous := c.mark
	c.mark = monotonic()
	if c.overtime {
		c.cpuMark = threadTime()
	}
	return c.mark - previous
}

// work charges the time since the last report as spent by the guest, or by the host for it.
func (c *clock) work() {
	cpuBefore := c.cpuMark
	gap := c.skip()
	c.busy.Add(int64(gap))
	c.elapsed += gap
	// The share of the timeout bounds how many gaps are forgiven, whatever their cause.
	c.used += max(min(gap, max(time.Millisecond, c.timeout/64)), c.cpuMark-cpuBefore)
}

// wait charges the time since the last report as spent blocked, of which the guest asked for at most wanted.
func (c *clock) wait(wanted time.Duration) {
	gap := c.skip()
	c.elapsed += gap
	c.used += min(gap, wanted)
}

// left returns how long the call may go on, as of the last report.
func (c *clock) left() time.Duration {
	if c.timeout <= 0 {
		return math.MaxInt64
	}
	return max(c.timeout-c.elapsed, c.timeout/2-c.used)
}

func (c *clock) expired() bool {
	if c.timeout <= 0 || c.elapsed < c.timeout {
		return false
	}
	if !c.overtime {
		runtime.LockOSThread()
		c.overtime, c.cpuMark = true, threadTime()
	}
	return c.left() <= 0
}

func (c *clock) endOvertime() {
	if c.overtime {
		c.overtime = false
		runtime.UnlockOSThread()
	}
}

// threadTime returns the CPU time of this thread, or 0 where the system does not tell.
func threadTime() time.Duration {
	var t unix.Timespec
	if unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t) != nil {
		return 0
	}
	return time.Duration(t.Nano())
}
