package records

import (
	"slices"
	"strconv"
	"time"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// record is a line of the input, or several of one stream that have been joined.
type record struct {
	body       []byte
	start, end int64
	millis     int64
	stream     stream
	partial    bool // pieces of its line are still to come
	truncated  bool
	dropped    bool // it is no event, but the rest of a truncated line
}

// assembly makes events of lines in three stages: unwrap, join pieces, join lines. It keeps only memory between windows.
type assembly struct {
	*Options
	docker    *sdk.JSON
	pattern   *sdk.Regex
	continues bool // when the pattern matches

	lines, whole, grouped []record
	open                  [streamCount]joiner
	arena                 []byte // the bodies of joined records
	scratch, out          sdk.Batch
	clock                 clock
	millis, offset        number
}

func newAssembly(options *Options) (a *assembly, err error) {
	a = &assembly{Options: options}
	if options.Multiline != nil {
		if a.pattern, a.continues, err = options.Multiline.compile(); err != nil {
			return nil, sdk.OptionError("multiline", err)
		}
	}
	if options.Format == "docker" {
		a.docker, err = newDockerParser()
	}
	return a, err
}

// release says of each stream what must become an event although more of it may follow.
type release struct{ pieces, lines [streamCount]bool }

// assemble is takeLines for events that are more than a line.
func (r *Reader) assemble(step *Step, s split, limit int) error {
	a, p := r.assembly, &step.Position
	end := s.start + int64(s.size)
	if err := a.unwrap(r, &s, p); err != nil {
		return err
	}
	records, err := a.join(p, r.release(step, &s))
	if err == nil && len(records) == 0 && s.full && len(a.lines) > 0 { // the oldest record cannot wait for its end
		var oldest release
		oldest.pieces[a.lines[0].stream], oldest.lines[a.lines[0].stream] = true, true
		records, err = a.join(p, oldest)
	}
	if err != nil {
		return err
	}
	if a.emit(step, records, limit) < len(records) {
		step.AtEnd = false
	}
	if i := slices.IndexFunc(a.lines, func(l record) bool { return l.start >= p.streams[l.stream].done }); i >= 0 {
		p.Offset = a.lines[i].start
	} else if p.Offset, p.line = end, s.after; s.after == lineSent && len(records) > 0 && records[len(records)-1].truncated {
		p.line = lineCut
	}
	return nil
}

// unwrap lists the lines that are not yet in events.
func (a *assembly) unwrap(r *Reader, s *split, p *Position) error {
	texts, err := s.decode(&r.lines, &r.decoded)
	var objects *sdk.Objects
	if err == nil && a.docker != nil {
		objects, err = a.docker.Parse(texts)
	}
	if err != nil {
		return err
	}
	a.lines = slices.Grow(a.lines[:0], texts.Len())[:texts.Len()]
	start, kept, cri := s.start, 0, a.Format == "cri"
	for i := range texts.Len() {
		l := &a.lines[kept]
		l.body, l.start, l.end = texts.Event(i).Body(), start, s.end(i+1)
		l.stream, l.partial, l.truncated = noStream, false, s.after == lineCut
		if objects != nil {
			l.unwrapDocker(&a.clock, objects, i)
		} else if cri {
			l.unwrapCRI(&a.clock)
		}
		if start = l.end; l.start >= p.streams[l.stream].done {
			kept++
		}
	}
	a.lines = a.lines[:kept]
	return nil
}

func (r *Reader) release(step *Step, s *split) (due release) {
	var last [streamCount]*record
	for i := range r.assembly.lines {
		l := &r.assembly.lines[i]
		last[l.stream] = l
	}
	for i, l := range last {
		if l == nil || s.complete || !s.last {
			due.pieces[i], due.lines[i] = s.complete, s.complete
			continue
		}
		since := step.Position.streams[i].hold.observe(l.end, time.Now())
		switch multiline := r.options.Multiline; {
		case l.partial:
			due.pieces[i] = r.IdleTimeout > 0 && r.expired(step, since, r.IdleTimeout)
			due.lines[i] = due.pieces[i]
		case multiline != nil && !s.unended: // the line that is being written may continue the record
			due.lines[i] = r.expired(step, since, multiline.Timeout)
		}
	}
	return due
}

// emit returns how many records it took.
func (a *assembly) emit(step *Step, records []record, limit int) int {
	a.out.Reset()
	step.Batch = &a.out
	for i := range records {
		l := &records[i]
		if !l.dropped {
			if a.out.Len() == limit {
				return i
			}
			a.describe(step, a.out.Add(l.body), l)
		}
		s := &step.Position.streams[l.stream]
		s.done, s.cut = l.end, l.partial && (l.truncated || l.dropped)
	}
	return len(records)
}

func (a *assembly) describe(step *Step, e sdk.Event, l *record) {
	if l.stream != noStream {
		e.SetHeaderString("stream", streamNames[l.stream])
		e.SetHeader("timestamp", a.millis.text(l.millis))
	} else if a.Format != "text" {
		step.flag(e, malformed)
	}
	if l.truncated {
		step.flag(e, truncated)
	} else if l.partial {
		step.flag(e, partial)
	}
	if a.ByteOffsetHeader {
		e.SetHeader("byteoffset", a.offset.text(l.start))
	}
}

// number keeps the digits of the last value, as neighbours often have the same.
type number struct {
	value  int64
	digits []byte
}

func (n *number) text(value int64) []byte {
	if value != n.value || n.digits == nil {
		n.value, n.digits = value, strconv.AppendInt(n.digits[:0], value, 10)
	}
	return n.digits
}
