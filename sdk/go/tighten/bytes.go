package main

import "encoding/binary"

// A reader panics at input that is cut short.
type reader struct{ rest []byte }

func (r *reader) bytes(n int64) (p []byte) {
	p, r.rest = r.rest[:n:n], r.rest[n:]
	return p
}

func (r *reader) byte() byte    { return r.bytes(1)[0] }
func (r *reader) sized() []byte { return r.bytes(r.unsigned()) }

func (r *reader) unsigned() int64 {
	value, size := binary.Uvarint(r.rest)
	if size <= 0 {
		panic("a number is cut short")
	}
	r.rest = r.rest[size:]
	return int64(value)
}

func (r *reader) signed() (value int64) {
	for shift := 0; ; shift += 7 {
		b := r.byte()
		if b < 0x80 {
			return value | int64(int8(b<<1)>>1)<<shift
		}
		value |= int64(b&0x7f) << shift
	}
}

func appendSigned(out []byte, value int64) []byte {
	for ; value < -64 || value > 63; value >>= 7 {
		out = append(out, byte(value)|0x80)
	}
	return append(out, byte(value)&0x7f)
}

func appendSized(out, content []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(content))), content...)
}
