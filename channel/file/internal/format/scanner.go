package format

import (
	"bytes"
	"errors"
	"io"

	"github.com/flumewasm/flumewasm/abi"
)

// Record is a record that was found intact, at least as far as it was read.
type Record struct {
	Header
	Changes
	Offset  int64
	Batches []*abi.Batch // when the scanner reads them
	raw     [boundSize]byte
}

// End returns the offset after r.
func (r *Record) End() int64 { return r.Offset + r.Size() }

// Stretch is the bytes From to To-1 of a file.
type Stretch struct{ From, To int64 }

// Scanner finds the intact records in a stretch of a log file.
type Scanner struct {
	// Bad is the stretches passed so far that are no intact record, or that the file ends before.
	Bad []Stretch

	codec       *Codec
	file        io.ReaderAt
	withBatches bool
	at, end     int64
	window      []byte
	windowAt    int64
	readAhead   int64
}

const (
	minReadAhead = 512
	maxReadAhead = 256 << 10
)

// Scan returns a scanner. Unless withBatches is set it skips over batches, neither reading nor checking them.
func (c *Codec) Scan(file io.ReaderAt, within Stretch, withBatches bool) *Scanner {
	return &Scanner{codec: c, file: file, withBatches: withBatches, at: within.From, end: within.To, readAhead: minReadAhead}
}

// Next returns the next record, or nil at the end. An error is the file's: damage is none, and goes to Bad.
func (s *Scanner) Next() (*Record, error) {
	for s.at < s.end {
		r, err := s.record()
		switch {
		case err == nil:
			if s.at = r.End(); r.Kind != Filler {
				return r, nil
			}
		case !errors.Is(err, ErrDamaged):
			return nil, err
		case r != nil:
			s.skip(min(r.End(), s.end))
		default:
			next, err := s.findHeader(s.at + 1)
			if err != nil {
				return nil, err
			}
			s.skip(next)
		}
	}
	return nil, nil
}

func (s *Scanner) skip(to int64) {
	if n := len(s.Bad); n > 0 && s.Bad[n-1].To == s.at {
		s.Bad[n-1].To = to
	} else {
		s.Bad = append(s.Bad, Stretch{s.at, to})
	}
	s.at = to
}

// record returns a record along with ErrDamaged if its header is intact.
func (s *Scanner) record() (*Record, error) {
	p, err := s.peek(s.at, HeaderSize)
	if err != nil {
		return nil, err
	}
	h, ok := s.codec.decodeHeader(p, s.at)
	if !ok {
		return nil, ErrDamaged
	}
	r := &Record{Header: h, Offset: s.at, raw: [boundSize]byte(p)}
	switch {
	case r.End() > s.end:
		return r, ErrDamaged
	case r.Kind == Filler:
		return r, nil
	}
	if err := s.readChanges(r); err != nil || !s.withBatches {
		return r, err
	}
	if p, err = s.own(r.End()-int64(r.BatchesSize), int64(r.BatchesSize)); err == nil {
		r.Batches, err = s.codec.decodeBatches(r, p)
	}
	return r, err
}

func (s *Scanner) readChanges(r *Record) error {
	if r.ChangesSize == 0 {
		return nil
	}
	at := r.Offset + HeaderSize
	p, err := s.own(at, int64(r.ChangesSize))
	if err != nil {
		return err
	}
	if checksum(0, p) != r.changesSum {
		return ErrDamaged
	}
	if p, err = s.codec.open(p, s.codec.bound(r.raw[:], at)); err == nil {
		r.Changes, err = decodeChanges(p)
	}
	return err
}

func (s *Scanner) findHeader(from int64) (int64, error) {
	for {
		p, err := s.peek(from, HeaderSize)
		if err != nil || len(p) < HeaderSize {
			return s.end, err
		}
		if _, ok := s.codec.decodeHeader(p, from); ok {
			return from, nil
		}
		if i := bytes.Index(p[1:], s.codec.marker()); i >= 0 {
			from += int64(1 + i)
		} else {
			from += int64(len(p) - len(s.codec.marker()))
		}
	}
}

// peek returns at least n bytes at offset, unless the stretch or file ends first. They are valid until the next call.
// It reads further ahead while records are small, and hardly at all while they are large.
func (s *Scanner) peek(offset, n int64) ([]byte, error) {
	windowEnd := s.windowAt + int64(len(s.window))
	if offset < s.windowAt || offset+n > windowEnd {
		if offset-windowEnd > 16*minReadAhead {
			s.readAhead = minReadAhead
		}
		size := min(max(n, s.readAhead), s.end-offset)
		s.readAhead = min(4*s.readAhead, maxReadAhead)
		if int64(cap(s.window)) < size {
			s.window = make([]byte, size)
		}
		read, err := s.file.ReadAt(s.window[:size], offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		s.window, s.windowAt = s.window[:read], offset
	}
	return s.window[offset-s.windowAt:], nil
}

// own returns n bytes at offset that the caller may keep and change.
func (s *Scanner) own(offset, n int64) ([]byte, error) {
	if n <= 16*minReadAhead {
		p, err := s.peek(offset, n)
		if err != nil {
			return nil, err
		}
		if int64(len(p)) < n {
			return nil, ErrDamaged
		}
		return bytes.Clone(p[:n]), nil
	}
	p := make([]byte, n)
	_, err := io.ReadFull(io.NewSectionReader(s.file, offset, n), p)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, ErrDamaged
	}
	return p, err
}
