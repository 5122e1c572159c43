package records

import (
	"errors"
	"io"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// ErrBusy says that a compressed file is still being unpacked up to the offset. Try again in the next Poll.
var ErrBusy = errors.New("still unpacking")

// DamageError is a fault of a file's content, which stays until the file changes.
type DamageError struct{ Cause string }

func (e *DamageError) Error() string { return e.Cause }

const (
	packedChunk   = 64 << 10
	unpackedChunk = 256 << 10
	maxChunks     = 256 // for one read, which bounds the time of a Poll; more than the largest window takes
)

// Decompressor is sdk.Decompressor.
type Decompressor interface {
	Decompress(data []byte) (output []byte, consumed int, err error)
	Finish() ([]byte, error)
	More() bool
	Ended() bool
	Close() error
}

// NewDecompressor is replaced by package disktest, as native tests lack the kernel.
var NewDecompressor = func(format string, maxOutput int) (Decompressor, error) {
	return sdk.NewDecompressor(format, maxOutput)
}

// inflater reads a compressed file at offsets. It keeps the bytes from a sample before the last offset on;
// going further back starts it anew.
type inflater struct {
	file   sdk.File
	format string

	decompressor Decompressor
	chunk        []byte
	packed       []byte // the part of chunk that the decompressor has yet to take
	packedEnd    int64
	kept         []byte
	start        int64 // of kept
	damage       error
}

func (z *inflater) reset() {
	if z.decompressor != nil {
		_ = z.decompressor.Close() // a kernel holds only memory
	}
	*z = inflater{file: z.file, format: z.format}
}

func (z *inflater) end() int64 { return z.start + int64(len(z.kept)) }

func (z *inflater) readAt(p []byte, offset int64) (n int, err error) {
	if offset < z.start {
		z.reset()
	}
	if z.decompressor == nil {
		decompressor, err := NewDecompressor(z.format, unpackedChunk)
		if err != nil {
			return 0, err
		}
		z.decompressor, z.chunk = decompressor, make([]byte, packedChunk)
	}
	for chunks := 0; z.end() < offset+int64(len(p)) && err == nil; chunks++ {
		if chunks == maxChunks {
			return 0, ErrBusy
		}
		if spent := min(offset, z.end()) - sampleSize - z.start; spent > 0 {
			z.kept, z.start = z.kept[:copy(z.kept, z.kept[spent:])], z.start+spent
		}
		err = z.unpack()
	}
	if offset < z.end() {
		n = copy(p, z.kept[offset-z.start:])
	}
	if errors.Is(err, io.EOF) && n > 0 {
		err = nil
	}
	return n, err
}

// unpack adds a chunk to kept, or returns io.EOF after the last.
func (z *inflater) unpack() (err error) {
	if z.damage != nil {
		return z.damage
	}
	var output []byte
	if len(z.packed) == 0 && !z.decompressor.More() {
		n, err := z.file.ReadAt(z.chunk, z.packedEnd)
		if err != nil && (!errors.Is(err, io.EOF) || z.decompressor.Ended()) {
			return err
		}
		z.packed, z.packedEnd = z.chunk[:n], z.packedEnd+int64(n)
	}
	if len(z.packed) == 0 && !z.decompressor.More() {
		output, err = z.decompressor.Finish()
	} else {
		var consumed int
		output, consumed, err = z.decompressor.Decompress(z.packed)
		z.packed = z.packed[consumed:]
	}
	if z.kept = append(z.kept, output...); err != nil {
		z.damage = &DamageError{err.Error()}
	}
	return z.damage
}
