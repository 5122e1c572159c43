// Package avro reads and writes the little of Apache Avro that Flume uses: its event record,
// container files of such records, and its RPC protocol.
package avro

import (
	"bytes"
	"encoding/binary"
	"errors"
	"unicode/utf8"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// appendLong writes Avro's zig-zag varint, which is also Go's.
func appendLong(dst []byte, n int) []byte { return binary.AppendVarint(dst, int64(n)) }

func appendBytes[T string | []byte](dst []byte, p T) []byte {
	return append(appendLong(dst, len(p)), p...)
}

// appendText is for strings, which strict readers refuse unless they are UTF-8.
func appendText(dst, text []byte) []byte {
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	return appendBytes(dst, text)
}

// Records is a list of encoded events. Reuse one, and it allocates nothing.
type Records struct {
	// ValidText replaces the bytes of headers that are not UTF-8.
	ValidText bool

	bytes  []byte
	starts []int
}

// Encode replaces the list with b's events.
func (r *Records) Encode(b *sdk.Batch) {
	r.bytes, r.starts = r.bytes[:0], append(r.starts[:0], 0)
	for i := range b.Len() {
		r.add(b.Event(i))
	}
}

// add writes the headers as blocks of one pair each, which spares counting them first.
func (r *Records) add(e sdk.Event) {
	out := r.bytes
	for key, value := range e.Headers() {
		if out = appendLong(out, 1); r.ValidText {
			out = appendText(appendText(out, key), value)
		} else {
			out = appendBytes(appendBytes(out, key), value)
		}
	}
	r.bytes = appendBytes(append(out, 0), e.Body())
	r.starts = append(r.starts, len(r.bytes))
}

// Range returns records from to to-1, joined.
func (r *Records) Range(from, to int) []byte { return r.bytes[r.starts[from]:r.starts[to]] }

// decoder reads from a whole message. After an error it yields zeros, and keeps the first error.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) fail(why string) {
	if d.rest = nil; d.err == nil {
		d.err = errors.New(why)
	}
}

const cutShort = "the message ends in the middle of a value"

func (d *decoder) long() int64 {
	n, width := binary.Varint(d.rest)
	if width <= 0 {
		d.fail("the message has a number that is cut short or too long")
		return 0
	}
	d.rest = d.rest[width:]
	return n
}

func (d *decoder) fixed(n int64) []byte {
	if n < 0 || n > int64(len(d.rest)) {
		d.fail(cutShort)
		return nil
	}
	value := d.rest[:n:n]
	d.rest = d.rest[n:]
	return value
}

func (d *decoder) bytes() []byte { return d.fixed(d.long()) }

// present reads which side of a union with null follows.
func (d *decoder) present() bool {
	branch := d.long()
	if branch != 0 && branch != 1 {
		d.fail("the message has a union with a branch that does not exist")
	}
	return branch == 1
}

// next reports whether an array or map has another item. left starts at 0, and counts down the present block.
// Every item takes a byte, so a false count ends with the message.
func (d *decoder) next(left *int64) bool {
	if *left == 0 {
		*left = d.blockCount()
	}
	*left--
	return *left >= 0 && d.err == nil
}

func (d *decoder) blockCount() int64 {
	count := d.long()
	if count < 0 {
		count = -count
		d.long() // the block's size in bytes
	}
	if count < 0 || count > int64(len(d.rest)) {
		d.fail(cutShort)
		return 0
	}
	return count
}

func (d *decoder) skipMap() (pairs int) {
	for left := int64(0); d.next(&left); {
		d.bytes()
		d.bytes()
		pairs++
	}
	return pairs
}
