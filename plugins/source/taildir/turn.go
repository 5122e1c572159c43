package taildir

import (
	"errors"
	"slices"
	"time"

	"github.com/flumewasm/flumewasm/plugins/internal/records"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// What ends a turn before anything is read.
var (
	errPassed  = errors.New("the file keeps its place")
	errLater   = errors.New("the file must wait")
	errNothing = errors.New("the file has nothing to read")
)

// transactionError is no fault of the file whose turn it is.
type transactionError struct{ error }

// turn puts a file's next events. It reports the file's own faults, and returns only those of the transaction.
func (s *source) turn(f *file) error {
	err := s.prepare(f)
	if err == nil {
		err = s.read(f)
	}
	if failed, ok := errors.AsType[transactionError](err); ok {
		return failed.error
	}
	switch {
	case err == nil, errors.Is(err, errPassed), errors.Is(err, records.ErrBusy):
		return nil
	case errors.Is(err, records.ErrChanged):
		s.renew(f)
		s.awaitListing(f)
	case errors.Is(err, errMoved):
		s.queue.remove(f)
		s.awaitListing(f)
	case errors.Is(err, errLater):
		s.queue.remove(f)
		s.timers.set(f, time.Now().Add(100*time.Millisecond))
	case errors.Is(err, errNothing):
		s.queue.remove(f)
	default:
		s.fail(f, err)
	}
	s.rest(f)
	return nil
}

// awaitListing lets a listing find what became of a file's old content, and queue that first.
func (s *source) awaitListing(f *file) {
	if !sdk.Self().Once {
		s.queue.remove(f)
		f.awaitsListing = true
		s.schedule.Hasten(time.Now())
	}
}

// prepare finds out where to read a file from.
func (s *source) prepare(f *file) error {
	if err := s.reach(f); err != nil {
		return err
	}
	info, err := f.content.File.Stat()
	if err != nil {
		return err
	}
	if f.observe(&info); f.trouble.Lasts(&info) {
		return errNothing
	}
	if f.target == 0 {
		previous, err := s.check(f)
		if err != nil {
			return err
		}
		if previous != nil && f.previous != nil {
			s.awaitListing(f)
			return errPassed
		}
		f.target = info.Size
	}
	if err := s.finishPrevious(f); err != nil {
		return err
	}
	if f.Done && f.Size == info.Size || info.Size == 0 && f.Position.Fresh() {
		f.drained = true
		return errNothing
	}
	if f.Done && !f.content.Compressed() { // a copy that has grown may be none
		f.Progress = records.Progress{}
		s.ledger.Save(f.Entry)
	}
	if f.Position.Fresh() && s.inflating != f { // it may have been empty when it was opened
		if err := f.content.Detect(&s.FileOptions); err != nil {
			return err
		}
	}
	if err := s.admitCompressed(f); err != nil || !f.Position.Fresh() {
		return err
	}
	if s.yield(f) {
		return errPassed
	}
	return s.identify(f)
}

// admitCompressed lets a compressed file be read when it is complete, and no other is being read.
func (s *source) admitCompressed(f *file) error {
	if !f.content.Compressed() || s.inflating == f {
		return nil
	}
	writers, err := f.content.File.Writers()
	quiet := max(time.Since(f.changed), time.Since(f.info.Modified))
	switch {
	case err != nil:
		return err
	case writers.Open || !writers.Known && quiet < 2*time.Second && !sdk.Self().Once:
		return errLater
	case s.inflating != nil && s.inflating.lane != nil && s.inflating.lane != f.lane:
		s.queue.park(f.lane)
		return errPassed
	case s.inflating != nil:
		s.rest(s.inflating)
	}
	s.inflating = f
	return nil
}

// yield puts the rotated files of a log before its new one. Now that this has bytes, their writer is done with them.
func (s *source) yield(f *file) (yielded bool) {
	if f.yielded || !f.current {
		return false
	}
	f.yielded = true
	var older []*file
	for _, other := range s.families.of(f.path) {
		ended := other.rotated && other.followed() && !other.info.Modified.After(f.info.Modified)
		if other != f && (ended || !other.current && (other.lane != nil || other.unidentified())) {
			other.finished = other.finished || ended
			older = append(older, other)
		}
	}
	slices.SortFunc(older, byAge)
	for _, other := range slices.Backward(older) {
		s.queue.pushFront(other)
	}
	return len(older) > 0
}

// final reports whether nothing of a file needs to be held back.
func (s *source) final(f *file) bool {
	if f.finished || f.content.Compressed() {
		return true
	}
	if !f.rotated && !sdk.Self().Once {
		return false
	}
	writers, _ := f.content.File.Writers()
	if sdk.Self().Once { // a line that is being written is left to the next run
		return !writers.Open || time.Since(f.info.Modified) >= s.IdleTimeout
	}
	return writers.Known && !writers.Open
}

func (s *source) read(f *file) error {
	final := s.final(f)
	if f.Position.Fresh() {
		if writers, _ := f.content.File.Writers(); writers.Shared {
			s.loop.Warn(f.path)
		}
	}
	step, err := s.reader.Next(&f.content, f.Position, s.ledger.Sender.Room(), final)
	if err == nil {
		err = f.content.Confirm(&s.FileOptions)
	}
	if err != nil {
		return err
	}
	if err := s.put(f, f, &step); err != nil {
		return err
	}
	f.held, f.drained = nil, step.Drained()
	switch {
	case step.AtEnd:
		const maxHeld = 64 << 10
		if !f.drained && len(step.Held) <= maxHeld {
			f.held = &remnant{slices.Clone(step.Held), step.Position.Needs()}
		}
		if !step.Due.IsZero() && !f.drained {
			s.timers.set(f, step.Due)
		}
		if final && !f.departed {
			f.rotated, f.finished = false, false
		}
		return errNothing
	case f.Position.Offset < f.target || f.content.Compressed() || f.rotated && !sdk.Self().Once && !s.ledger.Sender.Patient:
	case sdk.Self().Once || s.ledger.Sender.Patient: // a fast writer must not keep the agent from ending
		return errNothing
	default:
		s.queue.remove(f)
		s.queue.push(f)
	}
	return nil
}

// put sends a step of some content under the name that a file has.
func (s *source) put(content, named *file, step *records.Step) error {
	if step.Batch.Len() > 0 {
		s.Label(step, named.path)
		for _, key := range named.glob.headerKeys {
			step.Batch.SetHeader(key, []byte(named.glob.headers[key]))
		}
	}
	if err := s.ledger.Advance(content.Entry, step, &content.info, step.AtEnd && content.content.Compressed()); err != nil {
		return transactionError{err}
	}
	return nil
}

// commit is for decisions that must rest on committed positions.
func (s *source) commit() error {
	if err := s.ledger.Commit(); err != nil {
		return transactionError{err}
	}
	return nil
}
