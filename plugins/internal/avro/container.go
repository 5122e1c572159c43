package avro

// A container file:
//
//	"Obj" 01 | map of metadata | marker, 16 bytes
//	{ long count | long size | size bytes of records, packed by the codec | marker } ...

import "encoding/binary"

// MarkerSize is the length of the random marker that ends a container's header and each of its blocks.
const MarkerSize = 16

// eventSchema is that of Flume's avro_event serializer.
const eventSchema = `{"type":"record","name":"Event","fields":[` +
	`{"name":"headers","type":{"type":"map","values":"string"}},{"name":"body","type":"bytes"}]}`

// AppendHeader appends a container's header up to its marker.
func AppendHeader(dst []byte, codec string) []byte {
	dst = appendLong(append(dst, "Obj\x01"...), 2)
	dst = appendBytes(appendBytes(dst, "avro.schema"), eventSchema)
	return append(appendBytes(appendBytes(dst, "avro.codec"), codec), 0)
}

// AppendBlock appends a block of count records.
func AppendBlock(dst []byte, count int, packed, marker []byte) []byte {
	return append(appendBytes(appendLong(dst, count), packed), marker...)
}

// BlockSize returns the length of the block that starts with head, 0 if head is too short to tell, or -1 if it is no block.
func BlockSize(head []byte) int64 {
	count, first := binary.Varint(head)
	size, second := binary.Varint(head[max(first, 0):])
	switch {
	case first < 0 || second < 0 || count < 0 || size < 0 || size > 1<<40:
		return -1
	case first == 0 || second == 0:
		return 0
	}
	return int64(first+second) + size + MarkerSize
}
