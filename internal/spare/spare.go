// Package spare recycles the memory of large batches. Left to the collector, it cost a busy agent a quarter of its time.
package spare

import (
	"math/bits"
	"sync"

	"github.com/flumewasm/flumewasm/abi"
)

const (
	smallest     = 16 << 10 // below this, a batch is not worth keeping
	stepBits     = 3        // there are eight sizes to each doubling
	largestPower = 24
)

var bySize [(largestPower + 1) << stepBits]sync.Pool

// class returns the index and size of the largest class that is no larger than size.
func class(size int) (index, floor int) {
	power := bits.Len(uint(size)) - 1
	steps := size >> (power - stepBits)
	return power<<stepBits + steps - 1<<stepBits, steps << (power - stepBits)
}

// Get returns an empty batch, whose Data has room for about size bytes unless that is small or huge.
func Get(size int) *abi.Batch {
	if size < smallest || size > 1<<largestPower {
		return new(abi.Batch)
	}
	index, floor := class(size)
	if floor < size {
		index, floor = class(floor + 1<<(index>>stepBits-stepBits))
	}
	if b, ok := bySize[index].Get().(*abi.Batch); ok {
		return b
	}
	return &abi.Batch{Data: make([]byte, 0, floor)}
}

// Copy returns a batch that equals b and shares nothing with it.
func Copy(b *abi.Batch) *abi.Batch { return b.CopyInto(Get(len(b.Data))) }

// Put takes back a batch that shares its memory with nothing. Nobody may use it, or a Slice of it, again.
func Put(b *abi.Batch) {
	if size := cap(b.Data); size >= smallest && size <= 1<<largestPower {
		index, _ := class(size)
		b.Reset()
		bySize[index].Put(b)
	}
}
