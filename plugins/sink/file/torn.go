package file

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"

	"github.com/flumewasm/flumewasm/plugins/internal/avro"
	"github.com/flumewasm/flumewasm/plugins/internal/layout"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// What stands for a unit's end when it has none in the file.
const (
	torn    = math.MaxInt64 // it is the start of one of the sink's units
	strange = -1            // the sink did not write it
)

// peek returns the bytes at an offset, or fewer at the file's end. They are valid until its next call.
type peek func(offset int64) []byte

// wholeUntil walks from the start of a unit, and returns where a last unit that is torn begins, or else size.
// Plain text needs no cut to stay readable.
func wholeUntil(kind string, file sdk.File, from, size int64) (_ int64, err error) {
	var buffer [256]byte
	keep := walkUnits(kind, from, size, func(offset int64) (head []byte) {
		if err == nil {
			head, err = readAt(file, buffer[:], offset)
		}
		return head
	})
	return keep, err
}

func walkUnits(kind string, at, size int64, read peek) int64 {
	for kind != layout.Plain && at < size {
		end := unitEnd(kind, at, read)
		if end == strange {
			break
		}
		if end > size {
			return at
		}
		at = end
	}
	return size
}

func unitEnd(kind string, at int64, read peek) int64 {
	switch head := read(at); {
	case len(bytes.TrimLeft(head, "\x00")) == 0: // some file systems show zeros for what a power cut kept from the disk
		return torn
	case kind == layout.Gzip:
		return gzipEnd(at, head)
	case kind == layout.Zstd:
		return zstdEnd(at, head, read)
	case at == 0:
		header := avro.AppendHeader(nil, strings.TrimPrefix(kind, layout.AvroPrefix))
		if !couldStart(head, string(header)) {
			return strange
		}
		return int64(len(header)) + avro.MarkerSize
	default:
		return avroEnd(at, head)
	}
}

// couldStart reports whether head agrees with prefix for as long as both last.
func couldStart(head []byte, prefix string) bool {
	n := min(len(head), len(prefix))
	return string(head[:n]) == prefix[:n]
}

func gzipEnd(at int64, head []byte) int64 {
	switch {
	case !couldStart(head, layout.GzipHeader):
		return strange
	case len(head) < len(layout.GzipHeader)+4:
		return torn
	}
	return at + max(int64(binary.LittleEndian.Uint32(head[len(layout.GzipHeader):])), int64(len(layout.GzipHeader)))
}

// zstdEnd follows the headers of a frame and its blocks: RFC 8878, section 3.1.1.
func zstdEnd(at int64, head []byte, read peek) int64 {
	const blockHeader, repeatedByte = 3, 1
	switch {
	case !couldStart(head, layout.ZstdMagic):
		return strange
	case len(head) <= len(layout.ZstdMagic):
		return torn
	}
	flags := int64(head[len(layout.ZstdMagic)])
	singleSegment, checksum := flags>>5&1, flags>>2&1
	window, dictionary, contentSize := 1-singleSegment, [...]int64{0, 1, 2, 4}[flags&3], [...]int64{singleSegment, 2, 4, 8}[flags>>6]
	at += int64(len(layout.ZstdMagic)) + 1 + window + dictionary + contentSize
	for last := false; !last; {
		if head = read(at); len(head) < blockHeader {
			return torn
		}
		block := int64(head[0]) | int64(head[1])<<8 | int64(head[2])<<16
		if block == 0 {
			return torn
		}
		size := block >> 3
		if block>>1&3 == repeatedByte {
			size = 1
		}
		at, last = at+blockHeader+size, block&1 != 0
	}
	return at + 4*checksum
}

func avroEnd(at int64, head []byte) int64 {
	switch size := avro.BlockSize(head); {
	case size < 0:
		return strange
	case size == 0:
		return torn
	default:
		return at + size
	}
}
