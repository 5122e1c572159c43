package records

import (
	"cmp"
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
	digits                []byte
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
	a.lines = a.lines[:0]
	start := s.start
	for i := range texts.Len() {
		l := record{body: texts.Event(i).Body(), start: start, end: s.end(i + 1), truncated: s.after == lineCut}
		if objects != nil {
			l.unwrapDocker(objects, i)
		} else if a.Format == "cri" {
			l.unwrapCRI()
		}
		if start = l.end; l.start >= p.streams[l.stream].done {
			a.lines = append(a.lines, l)
		}
	}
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

// join returns the complete records, in the order of their ends.
func (a *assembly) join(p *Position, due release) (records []record, err error) {
	a.arena = a.arena[:0]
	records = a.joinPieces(p, due.pieces)
	if a.pattern != nil {
		records, err = a.joinLines(records, due.lines)
	}
	if a.Format != "text" {
		slices.SortFunc(records, func(x, y record) int { return cmp.Compare(x.end, y.end) })
	}
	return records, err
}

func (a *assembly) joinPieces(p *Position, due [streamCount]bool) []record {
	var cut [streamCount]bool
	for i := range cut {
		cut[i], a.open[i].parts = p.streams[i].cut, 0
	}
	out, longest := a.whole[:0], int(a.MaxLineLength)
	for i := range a.lines {
		l := &a.lines[i]
		open := &a.open[l.stream]
		open.add(l, "")
		switch {
		case cut[l.stream]:
			open.dropped = true
		case len(open.body) > longest || l.truncated:
			open.body, open.truncated = shorten(open.body, longest), true
		case l.partial:
			continue
		}
		cut[l.stream] = l.partial
		out = append(out, open.close(&a.arena))
	}
	a.whole = a.closeDue(out, due)
	return a.whole
}

func (a *assembly) joinLines(lines []record, due [streamCount]bool) ([]record, error) {
	a.scratch.Reset()
	for i := range lines {
		a.scratch.Add(lines[i].body)
	}
	matches, err := a.pattern.Test(&a.scratch)
	if err != nil {
		return nil, err
	}
	out := a.grouped[:0]
	for i := range lines {
		l := &lines[i]
		open := &a.open[l.stream]
		alone := l.truncated || l.dropped || l.stream == noStream && a.Format != "text"
		fits := len(open.body)+1+len(l.body) <= int(a.MaxLineLength)
		if open.parts > 0 && (alone || !fits || (matches[i] != 0) != a.continues) {
			out = append(out, open.close(&a.arena))
		}
		if open.add(l, "\n"); alone || open.parts >= a.Multiline.MaxLines {
			out = append(out, open.close(&a.arena))
		}
	}
	a.grouped = a.closeDue(out, due)
	return a.grouped, nil
}

// closeDue forgets the other open records, whose lines will be read again.
func (a *assembly) closeDue(out []record, due [streamCount]bool) []record {
	for i := range a.open {
		if open := &a.open[i]; open.parts > 0 && due[i] {
			out = append(out, open.close(&a.arena))
		}
		a.open[i].parts = 0
	}
	return out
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
		a.setNumber(e, "timestamp", l.millis)
	} else if a.Format != "text" {
		flag(e, headerMalformed, &step.malformed)
	}
	if l.truncated {
		flag(e, headerTruncated, &step.truncated)
	} else if l.partial {
		flag(e, headerPartial, &step.partial)
	}
	if a.ByteOffsetHeader {
		a.setNumber(e, "byteoffset", l.start)
	}
}

func (a *assembly) setNumber(e sdk.Event, key string, n int64) {
	a.digits = strconv.AppendInt(a.digits[:0], n, 10)
	e.SetHeader(key, a.digits)
}

// joiner is a record that is being put together. One of a single part is never copied.
type joiner struct {
	record
	parts  int
	buffer []byte
}

func (j *joiner) add(l *record, separator string) {
	if j.parts++; j.parts == 1 {
		j.record = *l
		return
	}
	if j.parts == 2 {
		j.buffer = append(j.buffer[:0], j.body...)
	}
	j.buffer = append(append(j.buffer, separator...), l.body...)
	j.body, j.end, j.partial = j.buffer, l.end, l.partial
}

func (j *joiner) close(arena *[]byte) record {
	if j.parts > 1 {
		*arena = append(*arena, j.body...)
		j.body = (*arena)[len(*arena)-len(j.body):]
	}
	j.parts = 0
	return j.record
}
