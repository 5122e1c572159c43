package kafka

// A record crosses the boundary, either way, as:
//
//	i32 partition | i64 offset | i64 milliseconds | u32 topic length | i32 key length, -1 for none |
//	u32 value length | u32 headers length | topic | key | value | headers, as pairs

import (
	"encoding/binary"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/resource"
)

const (
	headSize = 36
	noKey    = 1<<32 - 1
)

var le = binary.LittleEndian

func appendRecord(p []byte, r *kgo.Record) []byte {
	keyLength := uint32(len(r.Key))
	if r.Key == nil {
		keyLength = noKey
	}
	head := len(p)
	p = le.AppendUint64(le.AppendUint64(le.AppendUint32(p, uint32(r.Partition)), uint64(r.Offset)), uint64(r.Timestamp.UnixMilli()))
	for _, length := range [...]uint32{uint32(len(r.Topic)), keyLength, uint32(len(r.Value)), 0} {
		p = le.AppendUint32(p, length)
	}
	p = append(append(append(p, r.Topic...), r.Key...), r.Value...)
	headers := len(p)
	for _, h := range r.Headers {
		p = abi.Pairs(p).Add(h.Key, h.Value)
	}
	le.PutUint32(p[head+32:], uint32(len(p)-headers))
	return p
}

var errBroken = resource.Errorf(abi.Invalid, "the bytes are not whole records")

// cutRecord fills r, which then aliases p.
func cutRecord(p []byte, r *kgo.Record) (rest []byte, err error) {
	if len(p) < headSize {
		return nil, errBroken
	}
	var fields [4][]byte
	rest = p[headSize:]
	for i := range fields {
		length := le.Uint32(p[20+4*i:])
		if i == 1 && length == noKey {
			continue
		}
		if uint64(length) > uint64(len(rest)) {
			return nil, errBroken
		}
		fields[i], rest = rest[:length:length], rest[length:]
	}
	headers := abi.Pairs(fields[3])
	if !headers.Valid() {
		return nil, errBroken
	}
	*r = kgo.Record{Partition: int32(le.Uint32(p)), Topic: string(fields[0]), Key: fields[1], Value: fields[2]}
	if millis := int64(le.Uint64(p[12:])); millis >= 0 {
		r.Timestamp = time.UnixMilli(millis)
	}
	for key, value := range headers.All() {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: string(key), Value: value})
	}
	return rest, nil
}
