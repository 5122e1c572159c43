package jetstream

// A message with the header "Flumewasm-Batch: 1" is a batch: its table as in the ABI, then its data.
// Any other message is one event, whose body is the message's.

import (
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
)

const (
	formatHeader  = "Flumewasm-Batch"
	formatVersion = "1"

	// A position is a message's sequence number and then an index of this many bits, so all agents agree on it.
	indexBits = 16

	messageBytes = 256 << 10 // at which a batch is split
	headerRoom   = 256       // for the message's own headers
	// What the events of a message may add up to. It is above any message's size because they share bytes.
	maxExpansion = 256 << 20
)

// encode appends the payloads of as many messages as b needs.
func encode(payloads [][]byte, b *abi.Batch, maxMessage int) ([][]byte, error) {
	size, limit := b.TableSize()+len(b.Data), maxMessage-headerRoom
	if b.Len() == 1 && size > limit {
		return nil, fmt.Errorf("%w: an event needs %d bytes, and the server's max_payload or the stream's limits allow %d", channel.ErrTooLarge, size, limit)
	}
	_, err := b.Check(maxExpansion)
	if b.Len() == 1 || size <= min(limit, messageBytes) && err == nil {
		return append(payloads, append(b.AppendTable(make([]byte, 0, size)), b.Data...)), nil
	}
	parts := min(max(2, 1+size/(min(limit, messageBytes)*7/8+1)), b.Len())
	for i := range parts {
		if payloads, err = encode(payloads, abi.Compact(b.Slice(i*b.Len()/parts, (i+1)*b.Len()/parts)), maxMessage); err != nil {
			return nil, err
		}
	}
	return payloads, nil
}

// decode returns a batch that aliases payload.
func decode(header nats.Header, payload []byte) (*abi.Batch, error) {
	switch version := header.Get(formatHeader); version {
	case "":
		return &abi.Batch{Data: payload, Events: []abi.Event{{Body: abi.Span{Length: uint32(len(payload))}}}}, nil
	case formatVersion:
	default:
		return nil, fmt.Errorf("it has format version %.20q and this release reads %q; run the newer flumewasm that wrote it", version, formatVersion)
	}
	b := new(abi.Batch)
	length, data, err := b.ReadTable(payload)
	if err != nil {
		return nil, err
	}
	if b.Data = data; int(length) != len(data) || b.Len() == 0 || b.Len() >= 1<<indexBits {
		return nil, fmt.Errorf("its table states %d events and %d bytes, and it has %d bytes", b.Len(), length, len(data))
	}
	_, err = b.Check(maxExpansion)
	return b, err
}
