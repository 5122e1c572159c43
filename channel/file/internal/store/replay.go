package store

import (
	"errors"
	"fmt"

	"github.com/flumewasm/flumewasm/channel/file/internal/disk"
	"github.com/flumewasm/flumewasm/channel/file/internal/format"
	"github.com/flumewasm/flumewasm/channel/file/internal/index"
)

// Recovery is what a replay found.
//
// Commits are acknowledged in the order of their sequence numbers, so a record that is absent is one of two things.
// If a later record vouches for it, it was acknowledged, and is damaged. If none does, neither it nor any
// later record was acknowledged: that is the torn tail, and the log ends before it.
type Recovery struct {
	*State
	From    string  // the checkpoint that it started from, if any
	Records int64   // replayed
	Missing int64   // acknowledged records that are absent, and that no summary stands in for
	Damage  []Place // unreadable bytes before the end of the log; batches are not checked
	Tails   []Place // what lies after the end of the log
	Vouched bool    // whether the log shows that its last transaction was acknowledged

	unproven []Place // part of the log, but perhaps only in the page cache
}

// located is a record and its file.
type located struct {
	*format.Record
	dir     *Dir
	segment *Segment
}

func (l located) place() Place {
	return Place{Path: l.segment.Path, Stretch: format.Stretch{From: l.Offset, To: l.End()}, dir: l.dir}
}

// Replay reads the log from the newest checkpoint on, or all of it. joinAfter is for the queue.
// advance, which may be nil, is told of the bytes that it passes.
func (s *Store) Replay(joinAfter int, advance func(bytes int64)) (*Recovery, error) {
	r := &Recovery{State: restore(s.newest(), joinAfter), From: s.newestFile().Path, Vouched: true}
	for i := range s.Checkpoints {
		s.Checkpoints[i].content = nil
	}
	var readers []*logReader
	for _, d := range s.Dirs {
		if !d.blank() {
			reader := d.readFrom(r.Marks[d.Index()], false, advance)
			defer reader.close()
			readers = append(readers, reader)
		}
	}
	if err := r.merge(readers); err != nil {
		return nil, fmt.Errorf("cannot read the log: %w", err)
	}
	for _, reader := range readers {
		r.findTail(reader)
	}
	return r, nil
}

// merge applies records in order, each once a later one has vouched for it.
func (r *Recovery) merge(readers []*logReader) error {
	var waiting []located
	vouched := r.Sequence
	for {
		next, err := earliest(readers)
		if err != nil {
			return err
		}
		if next.Record == nil {
			return r.applyUnproven(waiting, vouched)
		}
		waiting, vouched = append(waiting, next), max(vouched, next.Vouched)
		for ; len(waiting) > 0 && waiting[0].Sequence <= vouched; waiting = waiting[1:] {
			r.apply(waiting[0])
		}
	}
}

func earliest(readers []*logReader) (located, error) {
	var first *logReader
	for _, reader := range readers {
		if err := reader.fill(); err != nil {
			return located{}, err
		}
		if reader.head.Record != nil && (first == nil || reader.head.Sequence < first.head.Sequence) {
			first = reader
		}
	}
	if first == nil {
		return located{}, nil
	}
	return first.pop(), nil
}

// applyUnproven keeps the last records for as long as they are whole and follow one another.
func (r *Recovery) applyUnproven(records []located, vouched uint64) error {
	r.Missing += int64(vouched - r.Sequence)
	r.Sequence = vouched
	for _, record := range records {
		if record.Sequence != r.Sequence+1 {
			break
		}
		if whole, err := record.whole(); err != nil || !whole {
			return err
		}
		r.apply(record)
		r.Vouched = r.Vouched && record.Size() == format.HeaderSize
		if place, n := record.place(), len(r.unproven); n > 0 && r.unproven[n-1].Path == place.Path && r.unproven[n-1].To == place.From {
			r.unproven[n-1].To = place.To
		} else {
			r.unproven = append(r.unproven, place)
		}
	}
	return nil
}

func (l located) whole() (bool, error) {
	if l.BatchesSize == 0 {
		return true, nil
	}
	f, err := l.dir.store.Files.Open(l.segment.Path, disk.Read)
	if err != nil {
		return false, err
	}
	record, err := l.segment.Scan(f, l.place().Stretch, true).Next()
	return record != nil, errors.Join(err, f.Close())
}

func (r *Recovery) apply(l located) {
	if l.Sequence <= r.Sequence {
		r.Marks[l.dir.Index()] = format.Mark{Segment: l.segment.Segment, Offset: l.End()}
		return
	}
	r.Records++
	if r.Missing += int64(l.Sequence - r.Sequence - 1); l.Kind == format.Summary {
		r.Missing = 0
	}
	r.Apply(&l.Header, l.Changes, index.Extent{Dir: l.dir.Index(), Segment: l.segment.Segment, Offset: uint32(l.Offset), Length: uint32(l.Size())})
}

func (r *Recovery) findTail(reader *logReader) {
	d, end := reader.dir, r.Marks[reader.dir.Index()]
	r.Damage = append(r.Damage, reader.badBefore(end)...)
	for _, segment := range d.Segments() {
		if from := startIn(segment, end); segment.Segment >= end.Segment && from < segment.Size {
			r.Tails = append(r.Tails, Place{Path: segment.Path, Stretch: format.Stretch{From: from, To: segment.Size}, dir: d})
		}
	}
}

// startIn returns where the records after mark start in a file that is not older than it.
func startIn(segment *Segment, mark format.Mark) int64 {
	if segment.Segment == mark.Segment {
		return mark.Offset
	}
	return format.FirstRecord
}
