// Package upload is what the sinks that send whole pieces of files to a server share.
package upload

import (
	"errors"
	"time"

	"github.com/flumewasm/flumewasm/plugins/internal/layout"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

const (
	poll = 250 * time.Millisecond // the agent says that no more will come only when a take ends
	// A take that ends sooner has not waited: the transaction is full, at a size that the agent lowers to find a bad event.
	instant = 5 * time.Millisecond
)

// Amount is how much a transaction holds.
type Amount struct {
	Events int
	Size   sdk.Size // before compression
}

// Span is a transaction of many takes.
type Span struct {
	*sdk.Transaction
	Batch sdk.Batch // the latest take
	Taken Amount

	limit int // of events, after a transaction that was too large; otherwise 0
}

// Begin starts the transaction with a take of up to most events. After nil, the caller rolls back or commits.
func (s *Span) Begin(most int, wait time.Duration) (err error) {
	if s.Transaction, err = sdk.Begin(); err != nil {
		return err
	}
	s.Taken = Amount{}
	if err = s.Take(&s.Batch, s.room(most), wait); err != nil {
		s.Rollback()
	}
	return err
}

func (s *Span) room(most int) int {
	if s.limit > 0 {
		most = min(most, s.limit)
	}
	return min(most, sdk.Self().BatchSize) - s.Taken.Events
}

// Fill hands each take to add, until the transaction holds the goal's events or size, or has waited for age and finds no more.
func (s *Span) Fill(l *layout.Layout, goal Amount, age time.Duration, add func(layout.Texts) error) error {
	for deadline := time.Now().Add(age); ; {
		s.Taken.Events += s.Batch.Len()
		encoded, err := l.Encode(&s.Batch)
		if err != nil {
			return err
		}
		s.Taken.Size += sdk.Size(len(encoded.Range(0, s.Batch.Len())))
		if err := add(encoded); err != nil || s.room(goal.Events) <= 0 || s.Taken.Size >= goal.Size {
			return err
		}
		if more, err := s.takeMore(s.room(goal.Events), deadline); !more {
			return err
		}
	}
}

func (s *Span) takeMore(most int, deadline time.Time) (more bool, err error) {
	for {
		began := time.Now()
		wait := min(deadline.Sub(began), poll)
		switch err := s.Take(&s.Batch, most, wait); {
		case errors.Is(err, sdk.ErrStopping):
			return false, nil
		case !errors.Is(err, sdk.ErrIdle):
			return err == nil, err
		case wait < poll || time.Since(began) < instant:
			return false, nil
		}
	}
}

// Refuse rejects events of the latest take.
func (s *Span) Refuse(r layout.Run, reason string) {
	for i := r.From; i < r.To; i++ {
		s.Batch.Event(i).Reject(reason)
	}
}

// End commits if the delivery's outcome is nil. If it is sdk.ErrTooLarge, the transactions that follow are halved
// until they fit, or one event is to blame and is rejected.
func (s *Span) End(outcome error) error {
	switch tooLarge := errors.Is(outcome, sdk.ErrTooLarge); {
	case tooLarge && s.Taken.Events > 1:
		s.limit = s.Taken.Events / 2
		sdk.Debug("trying fewer events: " + outcome.Error())
		return nil
	case tooLarge:
		outcome = s.Reject(0, outcome.Error())
	}
	if outcome != nil {
		return outcome
	}
	err := s.Commit()
	for errors.Is(err, sdk.ErrFull) { // it is the dead-letter channel that is full
		err = s.Commit()
	}
	if err == nil {
		s.limit = min(2*s.limit, sdk.Self().BatchSize)
	}
	return err
}

// TooLarge returns an outcome for End, from a server's words.
func TooLarge(text string) error { return tooLarge(text) }

type tooLarge string

func (t tooLarge) Error() string { return string(t) }
func (tooLarge) Unwrap() error   { return sdk.ErrTooLarge }
