// Package meter turns a count of work into occasional looks at a deadline.
package meter

// Stride is the work between two looks. A unit is about one byte scanned or one instruction run.
const Stride = 32 << 10

// Meter counts the work of one call. The zero value never expires.
type Meter struct {
	poll    func() bool
	work    int
	expired bool
}

// New returns a meter that asks expired, which may be nil.
func New(expired func() bool) Meter { return Meter{poll: expired} }

// Spend counts work, and reports whether there is time for more.
func (m *Meter) Spend(work int) bool {
	m.work += work
	return m.work < Stride || m.look()
}

func (m *Meter) look() bool {
	if m.expired = m.expired || m.poll != nil && m.poll(); !m.expired {
		m.work = 0
	}
	return !m.expired
}

// Expired reports whether Spend has refused.
func (m *Meter) Expired() bool { return m.expired }
