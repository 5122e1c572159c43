package sandbox

import (
	"sync/atomic"
	"time"
)

// timeSlice is how long a call keeps its slot while others wait for one.
const timeSlice = 2 * time.Millisecond

// slots bounds how many Shared calls run at once. A channel serves its waiters in order.
type slots struct {
	held    chan struct{} // nil for no bound
	waiting atomic.Int32
}

// takeSlot queues for a slot, off the clock, if the instance needs one and has none.
func (in *Instance) takeSlot() error {
	slots := &in.engine.slots
	if in.hasSlot || !in.limits.Shared || slots.held == nil {
		return nil
	}
	select {
	case slots.held <- struct{}{}:
	default:
		slots.waiting.Add(1)
		defer slots.waiting.Add(-1)
		select {
		case slots.held <- struct{}{}:
			in.clock.skip()
		case <-in.interrupt:
			in.clock.skip()
			return errInterrupted
		}
	}
	in.hasSlot, in.slotSince = true, in.clock.mark
	return nil
}

func (in *Instance) releaseSlot() {
	if in.hasSlot {
		in.hasSlot = false
		<-in.engine.slots.held
	}
}

// shareSlot goes to the back of the queue after a time slice, so that long calls cannot shut out short ones.
func (in *Instance) shareSlot() error {
	if in.hasSlot && in.clock.mark-in.slotSince >= timeSlice && in.engine.slots.waiting.Load() > 0 {
		in.releaseSlot()
	}
	return in.takeSlot()
}
