// Package kafka is the source that reads Kafka topics. It commits a record's offset only after the channels have its event.
package kafka

import (
	"errors"
	"io"
	"strconv"
	"time"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[source]("kafka", "Reads Kafka topics as a member of a consumer group, and commits offsets once the channels have the events.")
}

type source struct {
	Kafka           sdk.Kafka `option:"kafka" help:"The topics."`
	AutoOffsetReset string    `option:"auto_offset_reset" default:"earliest" choices:"earliest,latest" help:"Where a group that has no offsets starts: at the oldest records, or behind the newest."`
	converter

	records []sdk.KafkaRecord
	ready   []sdk.Handle
}

func (s *source) Start() error { return s.Kafka.Join(sdk.Self().Once, s.AutoOffsetReset == "latest") }

// Poll needs no rewinding after a failure, as what is not committed is fetched again.
func (s *source) Poll() (err error) {
	if s.ready, err = sdk.Wait(s.ready, 10*time.Second); err != nil {
		return err
	}
	switch s.records, err = s.Kafka.Fetch(s.records, sdk.Self().BatchSize); {
	case errors.Is(err, sdk.ErrAgain):
		return sdk.ErrIdle
	case errors.Is(err, io.EOF):
		return sdk.ErrDone
	case err != nil:
		return err
	}
	s.convert(s.records)
	sent, err := sdk.Send(&s.batch, func(*sdk.Transaction, int) error { return nil }) // with a mark, a stop does not wait for room
	if errors.Is(err, sdk.ErrTooLarge) {                                              // nothing could ever get past it
		sdk.Error("passed over " + describe(&s.records[sent]) + ", which stays in Kafka: " + err.Error())
		sdk.Count("messages_dropped", 1)
		sent, err = sent+1, nil
	}
	if sent > 0 {
		if err := s.Kafka.Commit(sent); err != nil {
			sdk.Warn(err.Error() + "; " + strconv.Itoa(sent) + " records may come again")
			sdk.Count("offset_commits_failed", 1)
		}
	}
	return err
}

func describe(r *sdk.KafkaRecord) string {
	return "the record at offset " + strconv.FormatInt(r.Offset, 10) + " of partition " + strconv.Itoa(int(r.Partition)) + " of " + string(r.Topic)
}
