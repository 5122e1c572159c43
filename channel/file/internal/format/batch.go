package format

// A stored batch is its table and its Data as it was. The table is varints:
//
//	events | own headers in all | bytes in bodies
//	events x { body length * 2 + (1 if it has headers) | if so: count, count x header }
//	common | common x header
//
// Bodies lie end to end from the start of Data. A header is two spans, each of them length * 4 + one of
// spanNext, spanRepeat and spanAt. A 200-byte event with no headers costs two bytes.

import (
	"encoding/binary"
	"math"

	"github.com/flumewasm/flumewasm/abi"
)

const (
	spanNext   = iota // starts where the last such span ended; the first, where the bodies end
	spanRepeat        // the same as in this header of the event before
	spanAt            // its offset follows
)

// Stored is a batch that is ready to be written.
type Stored struct {
	Batch *abi.Batch
	table []byte
}

// Store encodes the table of b, which it does not copy if it is compact.
func Store(b *abi.Batch) Stored {
	var bodies uint32
	var headers uint64
	for i := range b.Events {
		e := &b.Events[i]
		if e.Body.Offset != bodies {
			return Store(abi.Compact(b))
		}
		bodies += e.Body.Length
		headers += uint64(e.HeaderCount)
	}
	e := spanEncoder{next: bodies, table: make([]byte, 0, 16+2*b.Len()+3*int(headers))}
	e.table = appendNumbers(e.table, uint64(b.Len()), headers, uint64(bodies))
	var previous []abi.Header
	for i := range b.Events {
		own := b.Own(i)
		e.table = binary.AppendUvarint(e.table, uint64(b.Events[i].Body.Length)<<1|uint64(min(len(own), 1)))
		if len(own) > 0 {
			e.headers(own, previous)
		}
		previous = own
	}
	e.headers(b.Common, nil)
	return Stored{b, e.table}
}

// Size returns the bytes that s adds to a record.
func (s Stored) Size(encrypted bool) int64 {
	return int64(batchPrefix + sealedSize(len(s.table), encrypted) + sealedSize(len(s.Batch.Data), encrypted))
}

type spanEncoder struct {
	table []byte
	next  uint32
}

func (e *spanEncoder) headers(headers, previous []abi.Header) {
	e.table = binary.AppendUvarint(e.table, uint64(len(headers)))
	for j, h := range headers {
		before := headerAt(previous, j)
		e.span(h.Key, before.Key)
		e.span(h.Value, before.Value)
	}
}

func (e *spanEncoder) span(s, before abi.Span) {
	switch {
	case s == before:
		e.table = append(e.table, spanRepeat)
	case s.Offset == e.next:
		e.table = binary.AppendUvarint(e.table, uint64(s.Length)<<2+spanNext)
		e.next += s.Length
	default:
		e.table = appendNumbers(e.table, uint64(s.Length)<<2+spanAt, uint64(s.Offset))
	}
}

func headerAt(headers []abi.Header, j int) abi.Header {
	if j < len(headers) {
		return headers[j]
	}
	return abi.Header{}
}

// decodeBatch returns a batch that aliases data and whose spans all lie in it.
func decodeBatch(table, data []byte) (*abi.Batch, error) {
	d := spanDecoder{decoder: decoder{rest: table}, size: uint64(len(data))}
	b := &abi.Batch{Data: data, Events: make([]abi.Event, d.count(1))}
	b.Headers = make([]abi.Header, 0, d.count(2))
	d.next = d.atMost(d.size)
	var bodies uint64
	var previous []abi.Header
	for i := range b.Events {
		word, first := d.number(), len(b.Headers)
		if word&1 != 0 {
			b.Headers = d.headers(b.Headers, previous)
		}
		previous = b.Headers[first:]
		b.Events[i] = abi.Event{Body: d.within(bodies, word>>1), FirstHeader: uint32(first), HeaderCount: uint32(len(previous)), Origin: uint32(i)}
		bodies += word >> 1
	}
	b.Common = d.headers(nil, nil)
	if b.Len() == 0 {
		return nil, ErrDamaged
	}
	return b, d.finish()
}

type spanDecoder struct {
	decoder
	size, next uint64
}

func (d *spanDecoder) headers(dst, previous []abi.Header) []abi.Header {
	for j := range d.count(2) {
		before := headerAt(previous, j)
		dst = append(dst, abi.Header{Key: d.span(before.Key), Value: d.span(before.Value)})
	}
	return dst
}

func (d *spanDecoder) span(before abi.Span) abi.Span {
	word := d.number()
	switch length := word >> 2; word & 3 {
	case spanNext:
		d.next += length
		return d.within(d.next-length, length)
	case spanRepeat:
		return before
	case spanAt:
		return d.within(d.atMost(math.MaxUint32), length)
	}
	d.fail()
	return abi.Span{}
}

func (d *spanDecoder) within(offset, length uint64) abi.Span {
	if offset > d.size || length > d.size-offset {
		d.fail()
		return abi.Span{}
	}
	return abi.Span{Offset: uint32(offset), Length: uint32(length)}
}
