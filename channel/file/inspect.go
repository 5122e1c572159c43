package file

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel/file/internal/format"
	"github.com/flumewasm/flumewasm/channel/file/internal/index"
	"github.com/flumewasm/flumewasm/channel/file/internal/store"
)

// Progress is told how many bytes of the work are done. It is called often, and may be nil.
type Progress func(done, total int64)

// Report describes a channel that is not running.
type Report struct {
	ID      string // empty when the channel has not been created yet
	Events  int64  // queued, without those found to be lost
	Bytes   int64
	Oldest  time.Time
	Cursors map[string]int // the number of keys, by owner

	Files      []LogFile
	Checkpoint string // the one that a start would use; empty for none

	Damage     []Damage
	LostEvents int64    // queued, but unreadable
	Tails      []Damage // unfinished writes, as a crash leaves them: no damage
}

// LogFile is one file of the log.
type LogFile struct {
	Path string
	Size int64
	Key  string // the name of its key; empty when it is not encrypted
}

// Damage is one thing that is wrong.
type Damage struct {
	Problem string // in words, with the file and offset where they are known
	Copy    string // where Repair has kept the bytes, if there were any
}

// Sound reports whether no damage was found.
func (r *Report) Sound() bool { return len(r.Damage) == 0 && r.LostEvents == 0 }

// Inspect describes a channel from its checkpoint and its records' headers, so it sees only some damage.
// Like Verify and Dump it only reads, and it refuses what Open would refuse, and a channel that is open.
func Inspect(config Config, progress Progress) (*Report, error) {
	return examine(config, defaultTuning(), store.ToRead, progress, func(e *examination) error {
		e.noteDamage(e.recovery.Damage)
		e.lost = e.recovery.Nowhere()
		return nil
	})
}

// Verify checks every byte of the log, and that every queued event can be read. Damage is in the report, and is no error.
func Verify(config Config, progress Progress) (*Report, error) {
	return examine(config, defaultTuning(), store.ToRead, progress, (*examination).verify)
}

// Dump passes the queued events to emit, in order, and leaves them queued. It skips and reports those that it cannot read.
// The batches are as from Take.
func Dump(config Config, emit func(*abi.Batch) error, progress Progress) (*Report, error) {
	return examine(config, defaultTuning(), store.ToRead, progress, func(e *examination) error {
		e.done, e.total = 0, e.recovery.Queue.Bytes()
		return e.readQueue(func(piece store.Piece) error {
			if e.noteDamage(piece.Damage); piece.Batch == nil {
				return nil
			}
			return emit(piece.Batch)
		})
	})
}

// examination is a store that has been replayed, and what has been found in it.
type examination struct {
	store    *store.Store
	recovery *store.Recovery
	report   *Report
	damage   []store.Place
	lost     index.Ranges

	progress    Progress
	done, total int64
}

func examine(config Config, tuning tuning, purpose store.Purpose, progress Progress, work func(*examination) error) (*Report, error) {
	s, err := openStore(config, tuning, purpose)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	e := &examination{store: s, report: &Report{}, progress: progress}
	for _, d := range s.Dirs {
		for _, segment := range d.Segments() {
			e.report.Files = append(e.report.Files, LogFile{segment.Path, segment.Size, segment.KeyName})
			e.total += segment.Size
		}
	}
	if e.recovery, err = s.Replay(tuning.joinAfter, e.advance); err != nil {
		return nil, err
	}
	if err := work(e); err != nil {
		return nil, err
	}
	e.finishReport()
	return e.report, nil
}

func (e *examination) advance(bytes int64) {
	if e.done += bytes; e.progress != nil {
		e.progress(e.done, e.total)
	}
}

func (e *examination) verify() error {
	e.done, e.total = 0, e.total+e.recovery.Queue.Bytes()
	damage, err := e.store.FindDamage(e.recovery, e.advance)
	if err != nil {
		return fmt.Errorf("cannot read the log: %w", err)
	}
	e.noteDamage(damage)
	return e.readQueue(func(store.Piece) error { return nil })
}

// readQueue reads every queued event, and notes those that are lost.
func (e *examination) readQueue(each func(store.Piece) error) (err error) {
	reader := e.store.Reader()
	defer reader.Close()
	var pieces []store.Piece
	for _, run := range e.recovery.Queue.Runs() {
		if pieces, err = reader.Read(pieces[:0], run); err != nil {
			return fmt.Errorf("cannot read the log: %w", err)
		}
		for _, piece := range pieces {
			if piece.Batch == nil {
				e.lost.Add(piece.Range)
			}
			if err := each(piece); err != nil {
				return err
			}
		}
		e.advance(run.Bytes)
	}
	return nil
}

func (e *examination) noteDamage(places []store.Place) { e.damage = append(e.damage, places...) }

func (e *examination) finishReport() {
	r, state := e.report, e.recovery.State
	for _, lost := range e.lost {
		state.Queue.Remove(lost)
	}
	r.ID, r.Checkpoint, r.Cursors, r.LostEvents = e.store.ID, e.recovery.From, state.Cursors.Keys(), e.lost.Len()
	r.Events, r.Bytes, r.Oldest = state.Queue.Events(), state.Queue.Bytes(), oldest(&state.Queue)
	if e.store.Purpose != store.ToRepair {
		_ = e.listFindings(nil)
	}
}

// listFindings puts what is wrong into the report. keep, if there is one, saves the bytes of each finding.
func (e *examination) listFindings(keep func(store.Place) (string, error)) (err error) {
	r := e.report
	describe := func(list *[]Damage, places []store.Place, what string) {
		for _, place := range places {
			found := Damage{Problem: fmt.Sprintf("%s: %d bytes at offset %d %s", place.Path, place.To-place.From, place.From, what)}
			if keep != nil && err == nil {
				found.Copy, err = keep(place)
			}
			*list = append(*list, found)
		}
	}
	for _, givenUp := range e.store.GivenUp {
		r.Damage = append(r.Damage, Damage{Problem: givenUp.Error()})
	}
	describe(&r.Damage, e.store.Unreadable(), "cannot be read without the file's label")
	for _, d := range e.store.Dirs {
		describe(&r.Damage, d.BadLabels, "are a damaged label, whose copy is intact")
	}
	describe(&r.Damage, e.damage, "are damaged")
	describe(&r.Tails, e.recovery.Tails, "are an unfinished write")
	if missing := e.recovery.Missing; missing > 0 {
		r.Damage = append(r.Damage, Damage{Problem: fmt.Sprintf("committed records that cannot be read: %d; any events that they took will be delivered again", missing)})
	}
	for _, file := range e.store.Checkpoints {
		if keyError := new(format.KeyError); file.Err == nil || errors.Is(file.Err, fs.ErrNotExist) || errors.As(file.Err, &keyError) {
			continue
		}
		found := Damage{Problem: fmt.Sprintf("%s: the checkpoint cannot be used (%v)", file.Path, file.Err)}
		if keep != nil && err == nil {
			found.Copy, err = e.store.SetAside(file)
		}
		r.Damage = append(r.Damage, found)
	}
	return err
}
