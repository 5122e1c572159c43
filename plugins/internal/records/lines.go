package records

import "time"

// split describes the lines that are in Reader.lines.
type split struct {
	*charset
	start    int64     // of the first line
	size     int       // of them all
	after    lineState // what follows the last one
	last     bool      // no whole line follows
	unended  bool      // a line with no ending follows
	complete bool      // nothing is to be held back
	full     bool      // no window holds more lines
}

// end returns the offset behind the first n lines.
func (s *split) end(n int) int64 { return s.start + int64(s.splitter.End(n)) }

// split takes a line with no ending too, when it can get none or has waited long enough.
func (r *Reader) split(step *Step, w *window, c *charset) (s split, err error) {
	p := &step.Position
	data := w.from(p.Offset)
	s = split{charset: c, start: p.Offset, last: w.last, complete: w.final, full: w.full}
	unended := w.last && len(data) > 0 && !c.endsLine(data)
	if unended && !w.final && r.IdleTimeout > 0 {
		s.complete = r.expired(step, p.tail.observe(w.end(), time.Now()), r.IdleTimeout)
		data = c.whole(data)
	}
	if s.size, err = c.splitter.Split(&r.lines, data, s.complete); err != nil {
		return s, err
	}
	switch {
	case r.lines.Len() == maxLines && s.size < len(data):
		s.last, s.complete, s.full, step.AtEnd = false, false, true, false
	case r.lines.Len() == 0 && w.full:
		s.after, s.complete = lineCut, true
		s.size, err = c.splitter.Split(&r.lines, c.whole(data), true)
	case s.complete && !c.endsLine(data):
		s.after = lineSent
	default:
		s.unended = unended
	}
	return s, err
}

// expired reports whether a wait is over, and otherwise makes the step due when it is.
func (r *Reader) expired(step *Step, since time.Time, timeout time.Duration) bool {
	due := since.Add(timeout)
	if time.Now().Before(due) {
		step.wakeBy(due)
		return false
	}
	return true
}

// takeLines makes each line an event. Unless lines are decoded or may be too long, it does not look at them.
func (r *Reader) takeLines(step *Step, s split, limit int) (err error) {
	p, n := &step.Position, min(r.lines.Len(), limit)
	if p.Offset = s.end(n); n == r.lines.Len() {
		p.line = s.after
	} else {
		step.AtEnd = false
		r.lines.Truncate(n)
	}
	if step.Batch, err = s.decode(&r.lines, &r.decoded); err != nil {
		return err
	}
	longest := int(r.options.MaxLineLength)
	if s.size <= longest && s.convert == nil {
		return nil
	}
	for i := range n {
		e := step.Batch.Event(i)
		if body := e.Body(); len(body) > longest || s.after == lineCut {
			e.SetBody(shorten(body, longest))
			step.flag(e, truncated)
			if i == n-1 && p.line == lineSent {
				p.line = lineCut
			}
		}
	}
	return nil
}
