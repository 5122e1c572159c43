package meter

import (
	"encoding/binary"
	"fmt"
	"unicode/utf8"

	"github.com/tetratelabs/wazero/api"
)

// A refusal is raised as a panic anywhere in the pass, and Rewrite returns it as an error.
type refusal string

const truncated = "the module is truncated: copy or build it again"

func refuse(format string, args ...any) { panic(refusal(fmt.Sprintf(format, args...))) }

func unsupported(feature string) {
	refuse("the module uses %s, which is not supported: build it for plain Wasm 2.0 (SIMD and bulk memory are fine)", feature)
}

func bound(n, limit uint64, what string) {
	if n > limit {
		refuse("the module has %d %s, over the limit of %d: make it smaller, or build it again if it is damaged", n, what, limit)
	}
}

// A reader walks part of a module. data always starts where the file does, so at is a file offset.
type reader struct {
	data  []byte
	at    int
	whole bool // data ends where the file does
}

func (r *reader) malformed(format string, args ...any) {
	refuse("the module is malformed at byte %d (%s): build it again", r.at, fmt.Sprintf(format, args...))
}

func (r *reader) overrun() {
	if r.whole {
		refuse(truncated)
	}
	r.malformed("an item runs past the end of its section")
}

func (r *reader) left() int { return len(r.data) - r.at }

func (r *reader) finish() {
	if r.left() > 0 {
		r.malformed("%d bytes are left over", r.left())
	}
}

func (r *reader) since(start int) []byte { return r.data[start:r.at] }

func (r *reader) byte() byte {
	if r.at >= len(r.data) {
		r.overrun()
	}
	r.at++
	return r.data[r.at-1]
}

func (r *reader) bytes(n uint32) []byte {
	if uint64(n) > uint64(r.left()) {
		r.overrun()
	}
	r.at += int(n)
	return r.since(r.at - int(n))
}

// sized returns a reader of the next item, which is preceded by its length.
func (r *reader) sized() reader {
	item := r.bytes(r.u32())
	return reader{data: r.data[:r.at], at: r.at - len(item)}
}

func (r *reader) u32() uint32 {
	var value uint32
	for shift := 0; ; shift += 7 {
		b := r.byte()
		if shift == 28 && b > 0x0f {
			r.malformed("a number is too large")
		}
		value |= uint32(b&0x7f) << shift
		if b < 0x80 {
			return value
		}
	}
}

func (r *reader) signed(bits int) int64 {
	var value int64
	for shift := 0; shift < bits; shift += 7 {
		b := r.byte()
		value |= int64(b&0x7f) << shift
		if b < 0x80 {
			unused := max(0, 64-shift-7)
			return value << unused >> unused
		}
	}
	r.malformed("a number is too large")
	return 0
}

// count reads the length of a list whose items take at least a byte each.
func (r *reader) count(limit uint64, what string) uint32 {
	n := r.u32()
	if uint64(n) > uint64(r.left()) {
		r.malformed("it claims %d %s in %d bytes", n, what, r.left())
	}
	bound(uint64(n), limit, what)
	return n
}

// index reads an index below n. This check is what keeps a guest away from all that the pass adds.
func (r *reader) index(n int, what string) uint32 {
	i := r.u32()
	if uint64(i) >= uint64(n) {
		r.malformed("%s %d does not exist", what, i)
	}
	return i
}

func (r *reader) name() string {
	name := r.bytes(r.count(maxNameSize, "bytes in a name"))
	if !utf8.Valid(name) {
		r.malformed("a name is not UTF-8")
	}
	return string(name)
}

const (
	typeV128      = 0x7b
	typeFuncref   = 0x70
	typeFunction  = 0x60
	typeEmpty     = 0x40
	featureGC     = "WasmGC or typed references"
	featureThrow  = "exception handling"
	featureThread = "threads"
)

func (r *reader) valueType() api.ValueType {
	t := r.byte()
	switch {
	case t >= typeV128 && t <= api.ValueTypeI32, t == typeFuncref, t == api.ValueTypeExternref:
	case t == 0x69 || t == 0x74:
		unsupported(featureThrow)
	case t >= 0x63 && t <= 0x73:
		unsupported(featureGC)
	default:
		r.malformed("unknown type %#x", t)
	}
	return t
}

func (r *reader) referenceType() api.ValueType {
	t := r.valueType()
	if t != typeFuncref && t != api.ValueTypeExternref {
		r.malformed("type %#x is not a reference", t)
	}
	return t
}

func appendU32(out []byte, value uint32) []byte { return binary.AppendUvarint(out, uint64(value)) }

// appendConst appends i32.const, whose operand is signed.
func appendConst(out []byte, value uint32) []byte {
	out = append(out, opI32Const)
	for ; value >= 0x40; value >>= 7 {
		out = append(out, byte(value)|0x80)
	}
	return append(out, byte(value))
}

func appendSized[T string | []byte](out []byte, item T) []byte {
	return append(appendU32(out, uint32(len(item))), item...)
}
