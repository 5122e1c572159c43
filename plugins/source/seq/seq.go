// Package seq is the source that counts.
package seq

import (
	"strconv"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[source]("seq", "Emits 0, 1, 2 and so on, for trying out a pipeline.")
}

type source struct {
	TotalEvents *int64 `option:"total_events" min:"0" help:"Stop after this many. Without it the source never ends, and under run --once it sends one batch."`

	next   int64
	batch  sdk.Batch
	digits []byte
}

func (s *source) Poll() error {
	count := int64(sdk.Self().BatchSize)
	switch {
	case s.TotalEvents != nil:
		count = min(count, *s.TotalEvents-s.next)
	case sdk.Self().Once:
		count -= s.next
	}
	if count == 0 {
		return sdk.ErrDone
	}
	s.batch.Reset()
	for i := range count {
		s.digits = strconv.AppendInt(s.digits[:0], s.next+i, 10)
		s.batch.Add(s.digits)
	}
	// The empty mark says that a stop may abandon these events: nobody has handed them over.
	sent, err := sdk.Send(&s.batch, func(*sdk.Transaction, int) error { return nil })
	s.next += int64(sent)
	return err
}
