package abi

// A table, in little-endian words:
//
//	u32 events | u32 headers | u32 common | u32 data length | u64 position
//	events  x { u32 body offset, u32 body length, u32 first header, u32 header count, u32 origin }
//	headers x { u32 key offset, u32 key length, u32 value offset, u32 value length }
//	common  x { the same }
//
// Rows have the layout of Event and Header, so they cross the boundary as one copy.

import (
	"encoding/binary"
	"strconv"
	"unsafe"
)

// The sizes of a table's parts, in bytes.
const (
	TablePrefixSize = 24
	EventSize       = 20
	HeaderSize      = 16
)

// Error is a Status with its cause.
type Error struct {
	Status  Status
	Message string
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Status }

// TableSize returns the length of b's table.
func (b *Batch) TableSize() int {
	return TablePrefixSize + len(b.Events)*EventSize + (len(b.Headers)+len(b.Common))*HeaderSize
}

// AppendTable appends b's table to dst.
func (b *Batch) AppendTable(dst []byte) []byte {
	for _, n := range [...]int{len(b.Events), len(b.Headers), len(b.Common), len(b.Data)} {
		dst = binary.LittleEndian.AppendUint32(dst, uint32(n))
	}
	dst = binary.LittleEndian.AppendUint64(dst, b.Position)
	dst = append(dst, rawBytes(b.Events)...)
	dst = append(dst, rawBytes(b.Headers)...)
	return append(dst, rawBytes(b.Common)...)
}

// ReadTable replaces b's rows and position with copies of those at the start of p, reusing b's memory.
// It returns the data length that the table states and the rest of p. It does not look at the spans: see Check.
func (b *Batch) ReadTable(p []byte) (dataLength uint32, rest []byte, err error) {
	if len(p) < TablePrefixSize {
		return 0, nil, &Error{Invalid, "a batch table of " + strconv.Itoa(len(p)) + " bytes is too short"}
	}
	word := func(i int) uint64 { return uint64(binary.LittleEndian.Uint32(p[4*i:])) }
	events, headers, common := word(0), word(1), word(2)
	if need := TablePrefixSize + events*EventSize + (headers+common)*HeaderSize; need > uint64(len(p)) {
		return 0, nil, &Error{Invalid, "the counts in a batch table need " + strconv.FormatUint(need, 10) +
			" bytes, but it has " + strconv.Itoa(len(p))}
	}
	b.Position = binary.LittleEndian.Uint64(p[16:])
	b.Events, b.Headers, b.Common = resize(b.Events, int(events)), resize(b.Headers, int(headers)), resize(b.Common, int(common))
	rest = p[TablePrefixSize:]
	rest = rest[copy(rawBytes(b.Events), rest):]
	rest = rest[copy(rawBytes(b.Headers), rest):]
	rest = rest[copy(rawBytes(b.Common), rest):]
	return uint32(word(3)), rest, nil
}

// Check reports whether every span of b's events lies in Data, and whether the events add up to at most
// limit bytes. Spans may overlap, so it counts each event as if it were stored alone: its row, its body,
// and the row, key and value of each of its headers, common ones included. It returns that sum.
func (b *Batch) Check(limit int) (int, error) {
	common, err := b.checkHeaders(b.Common, 0)
	if err != nil {
		return 0, err
	}
	if common > uint64(limit) { // even with no events, as Compact makes room for them
		return 0, overLimit(limit)
	}
	total, size := uint64(0), uint64(len(b.Data))
	for i := range b.Events {
		e := &b.Events[i]
		first, end := uint64(e.FirstHeader), uint64(e.FirstHeader)+uint64(e.HeaderCount)
		if end > uint64(len(b.Headers)) {
			return 0, &Error{Invalid, "the headers of event " + strconv.Itoa(i) + " are out of range"}
		}
		own, furthest := b.Headers[first:end], e.Body.end()
		if len(own)+len(b.Common) > MaxHeaders {
			return 0, b.explain(i)
		}
		total += EventSize + uint64(e.Body.Length) + common
		for j := range own {
			h := &own[j]
			total += HeaderSize + uint64(h.Key.Length) + uint64(h.Value.Length)
			furthest = max(furthest, h.Key.end(), h.Value.end())
		}
		if furthest > size {
			return 0, b.explain(i)
		}
		if total > uint64(limit) {
			return 0, overLimit(limit)
		}
	}
	return int(total), nil
}

// explain says what is wrong with event i.
func (b *Batch) explain(i int) error {
	if body := b.Events[i].Body; !b.holds(body) {
		return b.outOfRange("the body of event "+strconv.Itoa(i), body)
	}
	_, err := b.checkHeaders(b.Own(i), len(b.Common))
	return err
}

func overLimit(limit int) error {
	return &Error{TooLarge, "the spans of a batch add up to more than " + strconv.Itoa(limit) + " bytes"}
}

func (b *Batch) checkHeaders(headers []Header, others int) (total uint64, err error) {
	if count := len(headers) + others; count > MaxHeaders {
		return 0, &Error{TooLarge, "an event has " + strconv.Itoa(count) + " headers; the limit is " + strconv.Itoa(MaxHeaders)}
	}
	for i := range headers {
		h := &headers[i]
		if !b.holds(h.Key) {
			return 0, b.outOfRange("a header's key", h.Key)
		}
		if !b.holds(h.Value) {
			return 0, b.outOfRange("a header's value", h.Value)
		}
		total += HeaderSize + uint64(h.Key.Length) + uint64(h.Value.Length)
	}
	return total, nil
}

func (b *Batch) holds(s Span) bool { return s.end() <= uint64(len(b.Data)) }

func (s Span) end() uint64 { return uint64(s.Offset) + uint64(s.Length) }

func (b *Batch) outOfRange(what string, s Span) error {
	return &Error{Invalid, what + " is out of range: " + strconv.FormatUint(uint64(s.Length), 10) + " bytes at " +
		strconv.FormatUint(uint64(s.Offset), 10) + " of " + strconv.Itoa(len(b.Data))}
}

// rawBytes views rows as bytes. Wasm, amd64 and arm64, where the agent runs, are all little-endian.
func rawBytes[T Event | Header](rows []T) []byte {
	var row T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(rows))), len(rows)*int(unsafe.Sizeof(row)))
}
