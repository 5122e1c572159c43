package abi

import (
	"bytes"
	"slices"
)

// Compact copies the events of parts, in order, to a new batch that holds nothing else: no bytes outside
// the events' spans, and no header that another of the same key hides. Bodies lie end to end from the start
// of Data and share bytes with nothing. Origins are kept, and the position is that of the first part.
// The parts must pass Check.
func Compact(parts ...*Batch) *Batch { return CompactInto(new(Batch), parts...) }

// CompactInto is Compact that reuses the memory of dst, which no part may share, and returns dst.
func CompactInto(dst *Batch, parts ...*Batch) *Batch {
	var events, headers, bodyBytes, otherBytes int
	sameCommon := true
	for _, part := range parts {
		bodies, other := part.Size()
		events, bodyBytes, otherBytes = events+part.Len(), bodyBytes+bodies, otherBytes+other
		for i := range part.Events {
			headers += int(part.Events[i].HeaderCount)
		}
		sameCommon = sameCommon && equalCommon(parts[0], part)
	}
	*dst = Batch{Data: emptied(dst.Data, bodyBytes+otherBytes)[:bodyBytes], Events: emptied(dst.Events, events), Headers: emptied(dst.Headers, headers)}
	c := compactor{out: dst}
	for _, part := range parts {
		c.copyBodies(part)
	}
	if events == 0 {
		return c.out
	}
	c.out.Position = parts[0].Position
	rows := c.out.Events
	for _, part := range parts {
		c.copyHeaders(part, rows[:part.Len()], !sameCommon)
		rows = rows[part.Len():]
	}
	if sameCommon {
		c.copyCommon(parts[0])
	}
	return c.out
}

// emptied returns a slice with room for n. Memory that is being reused grows with some to spare.
func emptied[T any](old []T, n int) []T {
	switch {
	case old == nil:
		return make([]T, 0, n)
	case cap(old) < n:
		return make([]T, 0, n+n/8)
	}
	return old[:0]
}

type compactor struct {
	out     *Batch
	bodyEnd uint32

	// Neighbours mostly have the same keys, so the last event's headers spare most copies and comparisons.
	previous []Header // as they were in the part
	kept     []int    // which of previous were not hidden
	joined   []Header
}

func equalCommon(a, b *Batch) bool {
	return slices.EqualFunc(a.Common, b.Common, func(x, y Header) bool {
		return bytes.Equal(a.Bytes(x.Key), b.Bytes(y.Key)) && bytes.Equal(a.Bytes(x.Value), b.Bytes(y.Value))
	})
}

// copyBodies moves each run of adjacent bodies with one copy.
func (c *compactor) copyBodies(part *Batch) {
	var run Span
	for i := range part.Events {
		e := &part.Events[i]
		if e.Body.Offset != run.Offset+run.Length {
			copy(c.out.Data[c.bodyEnd-run.Length:], part.Bytes(run))
			run = Span{Offset: e.Body.Offset}
		}
		c.out.Events = append(c.out.Events, Event{Body: Span{c.bodyEnd, e.Body.Length}, Origin: e.Origin})
		run.Length += e.Body.Length
		c.bodyEnd += e.Body.Length
	}
	copy(c.out.Data[c.bodyEnd-run.Length:], part.Bytes(run))
}

func (c *compactor) copyHeaders(part *Batch, rows []Event, withCommon bool) {
	c.previous, c.kept = c.previous[:0], c.kept[:0]
	for i := range rows {
		headers := part.Own(i)
		if withCommon {
			c.joined = append(append(c.joined[:0], part.Common...), headers...)
			headers = c.joined
		}
		rows[i].FirstHeader = uint32(len(c.out.Headers))
		if slices.EqualFunc(headers, c.previous, func(a, b Header) bool { return a.Key == b.Key }) {
			c.repeatKeys(part, headers)
		} else {
			c.kept = visible(c.kept[:0], part, headers)
			for _, j := range c.kept {
				c.out.Headers = append(c.out.Headers, c.store(part, headers[j]))
			}
		}
		rows[i].HeaderCount = uint32(len(c.kept))
		c.previous = append(c.previous[:0], headers...)
	}
}

func (c *compactor) repeatKeys(part *Batch, headers []Header) {
	for _, j := range c.kept {
		h := c.out.Headers[len(c.out.Headers)-len(c.kept)]
		if headers[j].Value != c.previous[j].Value {
			h.Value = c.out.Store(part.Bytes(headers[j].Value))
		}
		c.out.Headers = append(c.out.Headers, h)
	}
}

func (c *compactor) store(part *Batch, h Header) Header {
	return Header{c.out.Store(part.Bytes(h.Key)), c.out.Store(part.Bytes(h.Value))}
}

// copyCommon leaves out a common header that every event overrides: its value may be what was redacted.
func (c *compactor) copyCommon(part *Batch) {
	if len(part.Common) == 0 {
		return
	}
	overrides := map[string]*int{}
	if !slices.ContainsFunc(c.out.Events, func(e Event) bool { return e.HeaderCount == 0 }) {
		for _, h := range part.Common {
			overrides[string(part.Bytes(h.Key))] = new(int)
		}
		for _, h := range c.out.Headers {
			if count := overrides[string(c.out.Bytes(h.Key))]; count != nil {
				*count++
			}
		}
	}
	for _, j := range visible(nil, part, part.Common) {
		if count := overrides[string(part.Bytes(part.Common[j].Key))]; count == nil || *count < c.out.Len() {
			c.out.Common = append(c.out.Common, c.store(part, part.Common[j]))
		}
	}
}

// visible appends the indexes of the headers that no later one hides.
func visible(indexes []int, b *Batch, headers []Header) []int {
	const fewEnoughToCompare = 32
	if len(headers) <= fewEnoughToCompare {
		for j, h := range headers {
			if !b.hasKey(headers[j+1:], h.Key) {
				indexes = append(indexes, j)
			}
		}
		return indexes
	}
	last := make(map[string]int, len(headers))
	for j, h := range headers {
		last[string(b.Bytes(h.Key))] = j
	}
	for j, h := range headers {
		if last[string(b.Bytes(h.Key))] == j {
			indexes = append(indexes, j)
		}
	}
	return indexes
}
