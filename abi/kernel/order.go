package kernel

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/abi/kernel/internal/meter"
)

// headerOrder sorts an event's headers by key, so that output does not depend on how a batch stores them.
// Neighbours mostly have the same keys, and then share one sort.
type headerOrder struct {
	headers, previous []abi.Header
	order             []int
}

func (o *headerOrder) forget() { o.headers, o.order = o.headers[:0], o.order[:0] }

// of returns an event's headers, and the indexes of those that no other hides. Both are valid until the next call.
func (o *headerOrder) of(m *meter.Meter, in *abi.Batch, event int) (headers []abi.Header, order []int) {
	headers = append(append(o.previous[:0], in.Common...), in.Own(event)...)
	o.headers, o.previous = headers, o.headers
	m.Spend(len(headers))
	if slices.EqualFunc(headers, o.previous, func(a, b abi.Header) bool { return a.Key == b.Key }) {
		return headers, o.order
	}
	compareKeys := func(a, b int) int {
		if !m.Spend(8 + int(headers[a].Key.Length)/16) {
			return 0
		}
		return bytes.Compare(in.Bytes(headers[a].Key), in.Bytes(headers[b].Key))
	}
	o.order = o.order[:0]
	for i := range headers {
		o.order = append(o.order, i)
	}
	slices.SortFunc(o.order, func(a, b int) int { return cmp.Or(compareKeys(a, b), b-a) })
	o.order = slices.CompactFunc(o.order, func(a, b int) bool { return compareKeys(a, b) == 0 })
	return headers, o.order
}
