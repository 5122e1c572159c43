package taildir

import (
	"bytes"
	"cmp"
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
		if previous != nil {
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
	if name := baseName(f.path); f.yielded || name != stem(name) {
		return false
	}
	f.yielded = true
	var older []*file
	for _, other := range s.families.of(f.path) {
		if other != f && other.rotated && !other.lost && !other.info.Modified.After(f.info.Modified) {
			older = append(older, other)
		}
	}
	slices.SortFunc(older, byAge)
	for _, other := range slices.Backward(older) {
		other.finished = true
		s.queue.pushFront(other)
	}
	return len(older) > 0
}

// final reports whether nothing of a file needs to be held back.
func (s *source) final(f *file) bool {
	if f.finished || f.content.Compressed() || sdk.Self().Once {
		return true
	}
	if !f.rotated {
		return false
	}
	writers, _ := f.content.File.Writers()
	return writers.Known && !writers.Open
}

func (s *source) read(f *file) error {
	final := s.final(f)
	step, err := s.reader.Next(&f.content, f.Position, s.ledger.Sender.Room(), final)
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
		s.Label(step.Batch, named.path)
		for _, key := range named.glob.headerKeys {
			step.Batch.SetHeader(key, []byte(named.glob.headers[key]))
		}
	}
	if err := s.ledger.Advance(content.Entry, step, &content.info, step.AtEnd && content.content.Compressed()); err != nil {
		return transactionError{err}
	}
	return nil
}

// finishPrevious sends what a truncated file held back, when no copy has turned up to supply it.
func (s *source) finishPrevious(f *file) error {
	p := f.previous
	if p == nil || !p.lost || p.Done {
		f.previous = nil
		return nil
	}
	if p.held != nil {
		if step, err := s.reader.Next(p.held, p.Position, s.ledger.Sender.Room(), true); err == nil && step.Batch.Len() > 0 {
			if err = s.put(p, f, &step); err == nil {
				err = s.commit()
			}
			return cmp.Or(err, errPassed)
		}
	}
	warnUnread(p, p.Size, "was truncated or replaced")
	f.previous, p.held = nil, nil
	return nil
}

// commit is for decisions that must rest on committed positions.
func (s *source) commit() error {
	if err := s.ledger.Commit(); err != nil {
		return transactionError{err}
	}
	return nil
}

// remnant is the end of content that is no longer on disk.
type remnant struct {
	bytes []byte
	start int64
}

func (r *remnant) ReadAt(p []byte, offset int64) (int, error) {
	if offset < r.start || offset > r.start+int64(len(r.bytes)) {
		return 0, records.ErrChanged
	}
	return copy(p, r.bytes[offset-r.start:]), nil
}

// isStartOf knows the copy of a file of which nothing but held-back bytes had been read.
func (r *remnant) isStartOf(content *records.Content) bool {
	if r == nil {
		return false
	}
	head := make([]byte, len(r.bytes))
	n, _ := content.ReadAt(head, 0)
	return bytes.Equal(head[:n], r.bytes)
}
