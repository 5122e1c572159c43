package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/channel/internal/remote"
)

// shipment leaves its records with the producer from one Send to the next. The producer is idempotent,
// so its retries repeat nothing, while sending them anew would.
type shipment struct {
	*cluster
	unsent  []*kgo.Record
	results chan kgo.ProduceResults // set while records are in flight

	ctx    context.Context
	cancel context.CancelFunc
}

func (c *cluster) NewShipment() remote.Shipment {
	s := &shipment{cluster: c}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

func (s *shipment) Add(b *abi.Batch) error {
	b = b.CopyInto(new(abi.Batch)) // the records point into it, and may outlive their transaction
	records, unsent := make([]kgo.Record, b.Len()), s.unsent
	e := encoder{flume: s.ParseAsFlumeEvent}
	if e.flume {
		e.buffer = make([]byte, 0, len(b.Data)+4*b.Len())
	}
	for i := range records {
		if size := e.encode(&records[i], b, i); int64(size) > s.MaxMessageSize {
			return fmt.Errorf("%w: an event needs %d bytes, and max_message_size or the topic's max.message.bytes is %d", channel.ErrTooLarge, size, s.MaxMessageSize)
		}
		records[i].Context = s.ctx
		unsent = append(unsent, &records[i])
	}
	s.unsent = unsent
	return nil
}

func (s *shipment) Send(ctx context.Context) error {
	if s.results == nil {
		records, results := s.unsent, make(chan kgo.ProduceResults, 1)
		s.unsent, s.results = nil, results
		go func() { results <- s.producer.ProduceSync(s.ctx, records...) }()
	}
	select {
	case <-ctx.Done():
		return fmt.Errorf("%w: the brokers have not acknowledged the events", remote.ErrUnavailable)
	case results := <-s.results:
		s.results = nil
		for _, result := range results {
			if result.Err != nil {
				s.unsent = append(s.unsent, result.Record)
			}
		}
		if err := classify(results.FirstErr()); err != nil {
			return fmt.Errorf("cannot write to the topic %s: %w", s.Topic, err)
		}
		return nil
	}
}

func (s *shipment) Abandon() { s.cancel() }
