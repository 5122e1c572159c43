package abi

import (
	"encoding/binary"
	"iter"
	"strconv"
)

// Pairs is an ordered list of keys and values, the encoding of everything that is not a batch:
//
//	{ u32 key length, key, u32 value length, value } ...
//
// A list repeats its key, a value may itself be Pairs, and numbers are decimal text.
// Slices that methods yield alias p.
type Pairs []byte

// Add returns p with one more pair.
func (p Pairs) Add(key string, value []byte) Pairs { return appendField(appendField(p, key), value) }

// AddString returns p with one more pair.
func (p Pairs) AddString(key, value string) Pairs { return appendField(appendField(p, key), value) }

// AddInt returns p with one more pair.
func (p Pairs) AddInt(key string, value int64) Pairs {
	var digits [20]byte
	return p.Add(key, strconv.AppendInt(digits[:0], value, 10))
}

// AddBool returns p with one more pair.
func (p Pairs) AddBool(key string, value bool) Pairs {
	return p.AddString(key, strconv.FormatBool(value))
}

func appendField[T string | []byte](p Pairs, field T) Pairs {
	return append(binary.LittleEndian.AppendUint32(p, uint32(len(field))), field...)
}

func (p Pairs) cutField() (field []byte, rest Pairs, ok bool) {
	if len(p) < 4 {
		return nil, nil, false
	}
	end := 4 + uint64(binary.LittleEndian.Uint32(p))
	if end > uint64(len(p)) {
		return nil, nil, false
	}
	return p[4:end:end], p[end:], true
}

// All yields the pairs in order, up to the first that is cut short.
func (p Pairs) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for rest := p; ; {
			key, afterKey, _ := rest.cutField()
			value, afterValue, ok := afterKey.cutField()
			if !ok || !yield(key, value) {
				return
			}
			rest = afterValue
		}
	}
}

// Valid reports whether p is whole pairs and nothing else.
func (p Pairs) Valid() bool {
	size := 0
	for key, value := range p.All() {
		size += 8 + len(key) + len(value)
	}
	return size == len(p)
}

// Get returns the first value of key.
func (p Pairs) Get(key string) ([]byte, bool) {
	for k, value := range p.All() {
		if string(k) == key {
			return value, true
		}
	}
	return nil, false
}

// Text returns the first value of key, or "".
func (p Pairs) Text(key string) string {
	value, _ := p.Get(key)
	return string(value)
}

// Int returns the first value of key, or 0 when there is none or it is no number.
func (p Pairs) Int(key string) int64 {
	n, err := strconv.ParseInt(p.Text(key), 10, 64)
	if err != nil {
		return 0
	}
	return n
}

// Bool reports whether the first value of key is "true".
func (p Pairs) Bool(key string) bool { return p.Text(key) == "true" }
