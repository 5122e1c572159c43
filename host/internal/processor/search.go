package processor

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/config"
	"github.com/flumewasm/flumewasm/host/internal/events"
	"github.com/flumewasm/flumewasm/host/internal/plugin"
	"github.com/flumewasm/flumewasm/host/internal/stats"
)

// What the search for the events at fault may cost in one batch. Halving finds one among 10,000 in 15 failures.
const (
	maxFailedCalls = 1024
	maxTimeouts    = 20 // the failed calls together take at most this many times the plugin's timeout
)

// search gets one batch through a stage, in order, however many calls that takes.
type search struct {
	*stage
	result *Result
	call   func(*abi.Batch) error // hands on what the plugin makes of a batch
	pass   func(*abi.Batch)       // hands on events that skip the plugin

	failures int
	wasted   time.Duration
	cause    error // of the last failure

	aside  []*abi.Batch
	reason string // for the first of aside
	broke  bool   // some of aside were not rejected on purpose
}

func (s *search) run(batch *abi.Batch) error {
	s.rest(s.result)
	var err error
	switch {
	case s.try(batch):
	case errors.As(s.cause, new(blocked)):
		err = s.cause
	default:
		s.Log(zap.WarnLevel, "the plugin failed on a batch; trying its events in parts", zap.Int("events", batch.Len()), zap.Error(s.cause))
		err = s.probe(batch)
	}
	if s.Stats.SetProblem(err); err != nil {
		return Stuck(s.ID + ": " + err.Error())
	}
	s.putAside()
	return nil
}

// blocked is the error of an event that can neither go on nor be put aside.
type blocked string

func (b blocked) Error() string {
	return string(b) + `; the source is held back until this works. To let other events through, set dead_letter or on_error`
}

// Unwrap says that the instance lives on.
func (b blocked) Unwrap() error { return plugin.Failure(b) }

func (s *search) try(batch *abi.Batch) bool {
	began := time.Now()
	if err := s.attempt(batch, s.call); err != nil {
		s.failures, s.wasted, s.cause = s.failures+1, s.wasted+time.Since(began), err
		return false
	}
	s.streak = 0
	return true
}

// probe tries events singly until one works. Halving would take long to find that a plugin fails on them all.
func (s *search) probe(batch *abi.Batch) error {
	for i := range batch.Len() {
		if s.exhausted() {
			return s.giveUp(batch.Slice(i, batch.Len()))
		}
		one := abi.Compact(batch.Slice(i, i+1))
		if s.try(one) {
			return s.halve(batch.Slice(i+1, batch.Len()))
		}
		if err := s.blame(one); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) halve(batch *abi.Batch) error {
	for _, half := range []*abi.Batch{batch.Slice(0, batch.Len()/2), batch.Slice(batch.Len()/2, batch.Len())} {
		var err error
		switch half = abi.Compact(half); {
		case half.Len() == 0:
		case s.exhausted():
			err = s.giveUp(half)
		case s.try(half):
		case half.Len() == 1:
			err = s.blame(half)
		default:
			err = s.halve(half)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *search) exhausted() bool {
	return errors.As(s.cause, new(blocked)) || s.result.ctx.Err() != nil || s.tenant.barred() != "" ||
		s.failures >= maxFailedCalls || s.wasted >= maxTimeouts*s.Limits.Timeout
}

func (s *search) blame(one *abi.Batch) error {
	s.streak++
	s.tenant.failed(s.streak, s.cause)
	s.broke = true
	return s.refuse(one, s.cause.Error())
}

func (s *search) giveUp(rest *abi.Batch) error {
	if errors.As(s.cause, new(blocked)) || s.result.ctx.Err() != nil {
		return s.cause
	}
	s.tenant.quarantine(s.cause)
	s.broke = true
	reason := "the plugin kept failing on this event's batch: " + s.cause.Error()
	if s.tenant != nil && s.OnError != config.Pass { // not known to be at fault, so not the tenant's to drop
		s.processor.deadLetter(s.result, s.tenant, s.owners, events.Letters(rest, s.ID, func(int) string { return reason }))
		return nil
	}
	return s.refuse(abi.Compact(rest), reason)
}

func (s *search) refuse(batch *abi.Batch, reason string) error {
	return s.refuseEach(batch, func(int) string { return reason })
}

// refuseEach applies on_error.
func (s *search) refuseEach(batch *abi.Batch, reason func(event int) string) error {
	if len(s.aside) == 0 {
		s.reason = reason(0)
	}
	switch s.OnError {
	case config.Retry:
		if errors.As(s.cause, new(blocked)) {
			return s.cause
		}
		return blocked(reason(0))
	case config.Pass:
		s.pass(batch)
	case config.DeadLetter:
		batch = events.Letters(batch, s.ID, reason)
	}
	s.aside = append(s.aside, batch)
	return nil
}

func (s *search) putAside() {
	if len(s.aside) == 0 {
		return
	}
	batch, level := events.Join(s.aside), zap.WarnLevel
	if s.broke {
		level = zap.ErrorLevel
	}
	s.Log(level, "the plugin could not handle some events",
		zap.Int("events", batch.Len()), zap.String("on_error", string(s.OnError)), zap.String("reason", s.reason))
	switch {
	case s.OnError == config.Drop:
		s.result.countAll(s.owners, stats.Flow{Dropped: int64(batch.Len())})
	case s.OnError == config.DeadLetter && s.tenant != nil:
		s.processor.deadLetter(s.result, s.tenant, s.owners, batch)
	case s.OnError == config.DeadLetter:
		s.result.Letters = append(s.result.Letters, &Letters{Channel: s.DeadLetter, Batch: batch, owners: s.owners})
	}
}
