package sdk

import (
	"math"
	"unsafe"

	"github.com/flumewasm/flumewasm/abi"
)

// Regex matches a pattern, in RE2 syntax, against a whole batch at a time.
type Regex struct {
	spec    Pairs
	groups  []string
	kernels map[string]*Kernel
	matches Matches
}

// NewRegex compiles a pattern for matching bodies.
func NewRegex(pattern string) (*Regex, error) {
	return newRegex(Pairs(nil).AddString("pattern", pattern))
}

// NewHeaderRegex compiles a pattern for matching one header. An event without it does not match.
func NewHeaderRegex(pattern, header string) (*Regex, error) {
	return newRegex(Pairs(nil).AddString("pattern", pattern).AddString("header", header))
}

func newRegex(spec Pairs) (*Regex, error) {
	r := &Regex{spec: spec[:len(spec):len(spec)], groups: []string{""}, kernels: map[string]*Kernel{}}
	kernel, err := r.kernel("test")
	if err != nil {
		return nil, err
	}
	for key, name := range kernel.Info.All() {
		if string(key) == "group" {
			r.groups = append(r.groups, string(name))
		}
	}
	return r, nil
}

// Groups returns the name of each group, or "". Group 0 is the whole match.
func (r *Regex) Groups() []string { return r.groups }

func (r *Regex) kernel(mode string) (kernel *Kernel, err error) {
	if kernel = r.kernels[mode]; kernel == nil {
		kernel, err = NewKernel("regex", r.spec.AddString("mode", mode))
		r.kernels[mode] = kernel
	}
	return kernel, err
}

func (r *Regex) run(mode string, b *Batch) ([]byte, error) {
	kernel, err := r.kernel(mode)
	if err != nil {
		return nil, err
	}
	return kernel.Apply(b)
}

// Test returns a byte for each event: 1 if it matches, else 0.
func (r *Regex) Test(b *Batch) ([]byte, error) { return r.run("test", b) }

// First finds each event's first match.
func (r *Regex) First(b *Batch) (*Matches, error) {
	spans, err := r.run("first", b)
	r.matches = Matches{batch: b, spans: spans, stride: 2 * len(r.groups), starts: r.matches.starts[:0]}
	return &r.matches, err
}

// All finds all of each event's matches.
func (r *Regex) All(b *Batch) (*Matches, error) {
	spans, err := r.run("all", b)
	m := Matches{batch: b, spans: spans, stride: 2 * len(r.groups), starts: r.matches.starts[:0]}
	for at := 0; 4*at < len(spans); at += 1 + word(spans, at)*m.stride {
		m.starts = append(m.starts, at+1)
	}
	r.matches = m
	return &r.matches, err
}

// Matches is the result of a Regex, valid until its next use.
type Matches struct {
	batch  *Batch
	spans  []byte
	stride int   // words in a match
	starts []int // after All: the word at which each event's matches begin
}

const noMatch = math.MaxUint32

// Count returns how many matches an event has.
func (m *Matches) Count(event int) int {
	switch {
	case len(m.starts) > 0:
		return word(m.spans, m.starts[event]-1)
	case word(m.spans, event*m.stride) == noMatch:
		return 0
	}
	return 1
}

func (m *Matches) span(event, match, group int) (offset, length int) {
	at := event * m.stride
	if len(m.starts) > 0 {
		at = m.starts[event] + match*m.stride
	}
	return word(m.spans, at+2*group), word(m.spans, at+2*group+1)
}

// Group returns the text of a group in one of an event's matches, and whether it took part.
func (m *Matches) Group(event, match, group int) ([]byte, bool) {
	offset, length := m.span(event, match, group)
	if offset == noMatch {
		return nil, false
	}
	return m.batch.raw.Data[offset : offset+length : offset+length], true
}

// SetHeaders gives each event that matched a header for each group that has a name in names and took part in its first
// match. It is faster than Group and SetHeader, as it copies nothing: so a body must not be edited in place afterwards.
// It returns how many events did not match.
func (m *Matches) SetHeaders(names []string) (unmatched int) {
	b, keys := m.batch, make([]abi.Header, 0, 16) // a key, and in Value.Offset its group
	for group, name := range names[:min(len(names), m.stride/2)] {
		if name != "" {
			keys = append(keys, abi.Header{Key: b.storeKey(name), Value: abi.Span{Offset: uint32(group)}})
		}
	}
	words := unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(m.spans))), len(m.spans)/4) // it is aligned and little-endian
	n, headers := len(b.raw.Headers), b.roomForHeaders(len(keys))
	for i := range b.raw.Events {
		at := i * m.stride
		if len(m.starts) > 0 {
			at = m.starts[i]
		}
		if len(m.starts) > 0 && words[at-1] == 0 || words[at] == noMatch {
			unmatched++
			continue
		}
		e, first := &b.raw.Events[i], n
		if e.HeaderCount > 0 {
			n += copy(headers[n:], headers[e.FirstHeader:][:e.HeaderCount])
		}
		for k := range keys {
			key, h := &keys[k], &headers[n]
			span := (*[2]uint32)(words[at+2*int(key.Value.Offset):])
			if h.Key.Offset, h.Key.Length, h.Value.Offset, h.Value.Length = key.Key.Offset, key.Key.Length, span[0], span[1]; span[0] != noMatch {
				n++
			}
		}
		e.FirstHeader, e.HeaderCount = uint32(first), uint32(n-first)
	}
	b.raw.Headers = headers[:n]
	return unmatched
}

// Range returns where a group lies in the event's body, which must not have been replaced, or -1 and -1.
func (m *Matches) Range(event, match, group int) (start, end int) {
	offset, length := m.span(event, match, group)
	if offset == noMatch {
		return -1, -1
	}
	start = offset - int(m.batch.raw.Events[event].Body.Offset)
	return start, start + length
}
