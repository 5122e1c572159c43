package avro

import (
	"errors"

	"github.com/flumewasm/flumewasm/plugins/internal/avro"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

type call struct {
	avro.Call
	from *client
}

// commitAll runs the calls in their order, as many to a transaction as fit the batch size. A call is never split.
func (s *source) commitAll() {
	for rest := s.calls; len(rest) > 0; {
		n, events := 1, rest[0].Events
		for ; n < len(rest) && events+rest[n].Events <= sdk.Self().BatchSize; n++ {
			events += rest[n].Events
		}
		if events > 0 {
			s.run(rest[:n])
		}
		rest = rest[n:]
	}
}

// run halves a group when one of its calls may be at fault, so that the others do not suffer for it.
func (s *source) run(calls []call) {
	err := s.commit(calls)
	if err == nil {
		return
	}
	tooLarge := errors.Is(err, sdk.ErrTooLarge)
	if len(calls) > 1 && (tooLarge || errors.Is(err, sdk.ErrThrottled) || errors.Is(err, sdk.ErrDenied) || errors.Is(err, sdk.ErrInvalid)) {
		s.run(calls[:len(calls)/2])
		s.run(calls[len(calls)/2:])
		return
	}
	for i := range calls {
		switch c := &calls[i]; {
		case c.Events == 0:
		case tooLarge:
			c.Err = avro.TooLarge(err.Error())
		default:
			c.Err, c.Failed = err, true
		}
	}
}

func (s *source) commit(calls []call) error {
	tx, err := sdk.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback()
	for i := range calls {
		for batch := range calls[i].Batches(&s.batch) {
			if err := tx.PutFrom(calls[i].from.Handle, batch); err != nil {
				return err
			}
		}
	}
	// FAILED lets the sender turn to another collector. But with several channels, some may have the events by now,
	// and would get them again.
	for fanOut := len(sdk.Self().Channels) > 1; ; {
		err := tx.Commit()
		if open := errors.Is(err, sdk.ErrFull) || errors.Is(err, sdk.ErrThrottled) || errors.Is(err, sdk.ErrStopping); !open || !fanOut {
			return err
		}
	}
}
