package store

import (
	"slices"

	"github.com/flumewasm/flumewasm/channel/file/internal/disk"
	"github.com/flumewasm/flumewasm/channel/file/internal/format"
)

// logReader reads one directory's records in order.
type logReader struct {
	dir         *Dir
	start       format.Mark
	withBatches bool
	advance     func(bytes int64)

	head    located
	left    []*Segment // the first is being read
	file    disk.File
	scanner *format.Scanner
	passed  int64
	bad     []badStretch
}

type badStretch struct {
	segment *Segment
	format.Stretch
}

func (d *Dir) readFrom(start format.Mark, withBatches bool, advance func(int64)) *logReader {
	if advance == nil {
		advance = func(int64) {}
	}
	left := slices.DeleteFunc(d.Segments(), func(s *Segment) bool {
		if s.Segment < start.Segment {
			advance(s.Size)
		}
		return s.Segment < start.Segment
	})
	return &logReader{dir: d, start: start, withBatches: withBatches, advance: advance, left: left}
}

// fill reads the next record into head, unless one is there. At the end of the log head stays empty.
func (r *logReader) fill() (err error) {
	for r.head.Record == nil && len(r.left) > 0 {
		segment := r.left[0]
		if r.file == nil {
			if r.file, err = r.dir.store.Files.Open(segment.Path, disk.Read); err != nil {
				return err
			}
			r.scanner = segment.Scan(r.file, format.Stretch{From: startIn(segment, r.start), To: segment.Size}, r.withBatches)
		}
		record, err := r.scanner.Next()
		if err != nil {
			return err
		}
		if record != nil {
			r.advance(record.End() - r.passed)
			r.head, r.passed = located{record, r.dir, segment}, record.End()
			break
		}
		for _, stretch := range r.scanner.Bad {
			r.bad = append(r.bad, badStretch{segment, stretch})
		}
		r.advance(segment.Size - r.passed)
		r.close()
		r.left, r.passed = r.left[1:], 0
	}
	return nil
}

func (r *logReader) pop() (head located) {
	head, r.head = r.head, located{}
	return head
}

func (r *logReader) close() {
	if r.file != nil {
		r.file.Close()
		r.file = nil
	}
}

// badBefore returns the unreadable bytes that lie before end.
func (r *logReader) badBefore(end format.Mark) (places []Place) {
	for _, bad := range r.bad {
		if bad.segment.Segment == end.Segment {
			bad.To = min(bad.To, end.Offset)
		}
		if bad.segment.Segment <= end.Segment && bad.From < bad.To {
			places = append(places, Place{Path: bad.segment.Path, Stretch: bad.Stretch, dir: r.dir, segment: bad.segment})
		}
	}
	return places
}

// FindDamage reads and checks every byte of the log, up to the end that a replay found.
func (s *Store) FindDamage(r *Recovery, advance func(bytes int64)) (damage []Place, err error) {
	for _, d := range s.Dirs {
		reader := d.readFrom(format.Mark{}, true, advance)
		for err = reader.fill(); err == nil && reader.pop().Record != nil; {
			err = reader.fill()
		}
		if reader.close(); err != nil {
			return nil, err
		}
		damage = append(damage, reader.badBefore(r.Marks[d.Index()])...)
	}
	return damage, nil
}
