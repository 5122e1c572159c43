// Package kafka is the sink that writes Kafka topics. A transaction commits once each event is acknowledged or rejected.
package kafka

import (
	"errors"
	"strconv"
	"strings"
	"time"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[sink]("kafka", "Writes events to Kafka topics, and commits once all in-sync replicas have them.")
}

// What one send holds. Headers that a batch stores once are in each of its records, so these can be far larger than it.
const (
	sendBytes   = 4 << 20
	sendRecords = 1 << 16
)

type sink struct {
	Kafka sdk.Kafka `option:"kafka,writable" help:"The topics."`
	recordMaker

	maxSize         int
	topicFromEvents bool // so that a topic that cannot be written is the event's fault

	tx     *sdk.Transaction
	batch  sdk.Batch
	unsent []int
	stored []bool // of each event of the batch
	// earlier has the positions that the brokers took in transactions that failed. Without it, each retry
	// during one partition's outage would repeat the events of the others.
	earlier map[uint64]bool
}

func (s *sink) Configure() error {
	s.maxSize, s.topicFromEvents, s.earlier = s.Kafka.MaxMessageSize(), strings.Contains(s.Kafka.Topic(), "{"), map[uint64]bool{}
	return s.compile(s.Kafka.Topic())
}

func (s *sink) Drain() (err error) {
	if s.tx, err = sdk.Begin(); err != nil {
		return err
	}
	defer s.tx.Rollback()
	if err := s.tx.Take(&s.batch, min(sdk.Self().BatchSize, sendRecords), time.Minute); err != nil {
		return err
	}
	s.unsent, s.stored = s.unsent[:0], append(s.stored[:0], make([]bool, s.batch.Len())...)
	for i := range s.stored {
		if s.stored[i] = len(s.earlier) > 0 && s.earlier[s.batch.Position()+uint64(i)]; !s.stored[i] {
			s.unsent = append(s.unsent, i)
		}
	}
	if err = s.deliver(); err == nil {
		err = s.tx.Commit()
	}
	s.remember(err == nil)
	return err
}

func (s *sink) remember(committed bool) {
	if committed && len(s.earlier) == 0 {
		return
	}
	if len(s.earlier) > 2*sendRecords { // another sink has finished them
		clear(s.earlier)
	}
	for i, stored := range s.stored {
		if position := s.batch.Position() + uint64(i); committed {
			delete(s.earlier, position)
		} else if stored {
			s.earlier[position] = true
		}
	}
}

func (s *sink) deliver() error {
	if err := s.render(&s.batch); err != nil {
		return err
	}
	var record sdk.KafkaRecord
	events, size := s.unsent[:0], 0
	for _, i := range s.unsent {
		fault := s.fill(&record, &s.batch, i)
		bytes := len(record.Key) + len(record.Value) + len(record.Headers)
		if fault == "" && bytes > s.maxSize {
			fault = "the record has " + strconv.Itoa(bytes) + " bytes, and max_message_size is " + strconv.Itoa(s.maxSize)
		}
		if fault != "" {
			if err := s.tx.Reject(i, fault); err != nil {
				return err
			}
			continue
		}
		if events, size = append(events, i), s.Kafka.Add(&record); size >= sendBytes {
			if err := s.send(events); err != nil {
				return err
			}
			events = events[:0]
		}
	}
	if len(events) == 0 {
		return nil
	}
	return s.send(events)
}

// send settles the events whose records have been added. A broker refuses a whole batch for one record's fault,
// so those that it refused go again in halves, and a record is rejected only when it fails alone.
func (s *sink) send(events []int) error {
	failures, err := s.Kafka.Send()
	if err != nil {
		return err
	}
	for _, i := range events {
		s.stored[i] = true
	}
	var suspects []int
	for _, f := range failures {
		event := events[f.Record]
		s.stored[event] = false
		refused := errors.Is(f.Err, sdk.ErrTooLarge) || errors.Is(f.Err, sdk.ErrInvalid)
		switch {
		case err != nil:
		case refused && len(events) > 1:
			suspects = append(suspects, event)
		case refused, s.topicFromEvents && (errors.Is(f.Err, sdk.ErrNotFound) || errors.Is(f.Err, sdk.ErrDenied)):
			err = s.tx.Reject(event, f.Err.Error())
		default:
			err = errors.New(f.Err.Error())
		}
	}
	var record sdk.KafkaRecord
	for _, half := range [][]int{suspects[:len(suspects)/2], suspects[len(suspects)/2:]} {
		if err == nil && len(half) > 0 {
			for _, i := range half {
				s.fill(&record, &s.batch, i)
				s.Kafka.Add(&record)
			}
			err = s.send(half)
		}
	}
	return err
}
