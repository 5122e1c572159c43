package sdk

import (
	"iter"
	"unsafe"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/sdk/go/internal/hostcall"
)

// Event is a body and its headers, inside a Batch. Setters copy what they are given.
type Event struct {
	batch *Batch
	index int
}

func (e Event) row() *abi.Event { return &e.batch.raw.Events[e.index] }

// Body returns the body. The one that an event arrived with may be edited in place, until a kernel runs on the batch.
func (e Event) Body() []byte { return e.batch.bytes(e.row().Body) }

// SetBody replaces the body. A part of the present body is used where it lies.
func (e Event) SetBody(body []byte) {
	row, old := e.row(), e.Body()
	offset := uintptr(unsafe.Pointer(unsafe.SliceData(body))) - uintptr(unsafe.Pointer(unsafe.SliceData(old)))
	if offset < uintptr(len(old)) && uintptr(len(body)) <= uintptr(len(old))-offset {
		row.Body = abi.Span{Offset: row.Body.Offset + uint32(offset), Length: uint32(len(body))}
		return
	}
	row.Body = e.batch.store(body)
}

// Header returns a header's value, which must not be changed: other events may share it.
func (e Event) Header(key string) (value []byte, ok bool) {
	b := e.batch
	own := b.raw.Own(e.index)
	if i := b.find(own, key); i >= 0 {
		return b.bytes(own[i].Value), true
	}
	if i := b.find(b.raw.Common, key); i >= 0 {
		return b.bytes(b.raw.Common[i].Value), true
	}
	return nil, false
}

// Headers yields each key once, with its value. Neither may be changed, nor may the event until the loop ends.
func (e Event) Headers() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		b := e.batch
		own := b.raw.Own(e.index)
		for i, h := range b.raw.Common {
			key := b.bytes(h.Key)
			if b.find(b.raw.Common[i+1:], asString(key)) < 0 && b.find(own, asString(key)) < 0 && !yield(key, b.bytes(h.Value)) {
				return
			}
		}
		for i, h := range own {
			if key := b.bytes(h.Key); b.find(own[i+1:], asString(key)) < 0 && !yield(key, b.bytes(h.Value)) {
				return
			}
		}
	}
}

func asString(p []byte) string { return unsafe.String(unsafe.SliceData(p), len(p)) }

// SetHeader adds or replaces a header.
func (e Event) SetHeader(key string, value []byte) {
	// Calls and jumps are dear in Wasm, so the usual case has few: keys come in the same order for each event.
	b, row := e.batch, e.row()
	if b.nextKey < len(b.keys) && len(b.overflow) == 0 && len(value) <= cap(b.raw.Data)-len(b.raw.Data) {
		known, rows := &b.keys[b.nextKey], uint32(len(b.raw.Headers))
		if unsafe.StringData(known.text) == unsafe.StringData(key) && len(known.text) == len(key) && (row.HeaderCount == 0 || row.FirstHeader+row.HeaderCount == rows) {
			end := len(b.raw.Data)
			b.raw.Headers = append(b.raw.Headers, abi.Header{Key: known.span, Value: abi.Span{Offset: uint32(end), Length: uint32(len(value))}})
			row.FirstHeader, row.HeaderCount, b.nextKey = rows-row.HeaderCount, row.HeaderCount+1, known.next
			b.raw.Data = b.raw.Data[:end+len(value)]
			copy(b.raw.Data[end:], value)
			return
		}
	}
	e.addHeader(b.storeKey(key), b.store(value))
}

// SetHeaderString is SetHeader for a string.
func (e Event) SetHeaderString(key, value string) {
	e.addHeader(e.batch.storeKey(key), store(e.batch, value))
}

// SetHeaderBytes is SetHeader for a key that comes from the input.
func (e Event) SetHeaderBytes(key, value []byte) {
	e.addHeader(e.batch.store(key), e.batch.store(value))
}

// addHeader need not look for the key: the last one wins, and the host discards the rest.
func (e Event) addHeader(key, value abi.Span) {
	raw, row := &e.batch.raw, e.row()
	if end := uint32(len(raw.Headers)); row.FirstHeader+row.HeaderCount != end {
		if row.HeaderCount > 0 {
			raw.Headers = append(raw.Headers, raw.Own(e.index)...)
		}
		row.FirstHeader = end
	}
	raw.Headers = append(raw.Headers, abi.Header{Key: key, Value: value})
	row.HeaderCount++
}

// DeleteHeader removes a header.
func (e Event) DeleteHeader(key string) {
	if e.batch.find(e.batch.raw.Common, key) >= 0 {
		e.batch.spreadCommon()
	}
	e.deleteOwn(key)
}

// deleteOwn writes the remaining headers anew, as a clone may share the old rows. A run of deletes writes them once.
func (e Event) deleteOwn(key string) {
	b, row := e.batch, e.row()
	own := b.raw.Own(e.index)
	if b.find(own, key) < 0 {
		return
	}
	if int(row.FirstHeader) >= b.shared && int(row.FirstHeader+row.HeaderCount) == len(b.raw.Headers) {
		b.raw.Headers = b.raw.Headers[:row.FirstHeader]
	}
	row.FirstHeader, row.HeaderCount = uint32(len(b.raw.Headers)), 0
	for _, h := range own {
		if string(b.bytes(h.Key)) != key {
			b.raw.Headers = append(b.raw.Headers, h)
			row.HeaderCount++
		}
	}
	if row.HeaderCount == 0 {
		row.FirstHeader = 0 // the table may shrink
	}
}

// Drop removes the event on purpose, when the interceptor returns or the source puts the batch.
func (e Event) Drop() {
	e.row().Origin |= droppedBit
	e.batch.edited = true
}

// Clone adds a copy of the event, which comes out behind it. They share a body until one gets another.
func (e Event) Clone() Event {
	b, row := e.batch, *e.row()
	row.Origin &^= droppedBit
	b.raw.Events, b.edited, b.shared = append(b.raw.Events, row), true, len(b.raw.Headers)
	return Event{b, b.Len() - 1}
}

// Reject refuses the event for good, in an interceptor or a sink. The operator's on_error decides its fate:
// usually it becomes a dead letter, as it was when the plugin received it.
func (e Event) Reject(reason string) {
	e.Drop()
	hostcall.Reject(e.batch.tx, e.batch.first+int32(e.row().Origin&^droppedBit), reason)
}
