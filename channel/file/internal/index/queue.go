package index

import (
	"math"
	"math/bits"
	"slices"
	"sort"
)

// Extent is a stretch of a log file that holds whole records. The zero Extent is nowhere.
type Extent struct {
	Segment uint64 // the file's number in its directory, from 1
	Offset  uint32
	Length  uint32
	Dir     uint8
}

// Run is events with consecutive positions in one extent, which may hold other records too.
type Run struct {
	Range
	Extent
	Bytes int64 // as stored; shared out evenly when the run is cut
	Time  int64 // of the first commit, in Unix nanoseconds
}

// Part returns the events of run that lie in r, which must overlap it.
func (run Run) Part(r Range) Run {
	r = Range{max(r.From, run.From), min(r.To, run.To)}
	run.Bytes, run.Range = run.bytesBefore(r.To)-run.bytesBefore(r.From), r
	return run
}

func (run Run) bytesBefore(position uint64) int64 {
	hi, lo := bits.Mul64(uint64(run.Bytes), position-run.From)
	share, _ := bits.Div64(hi, lo, run.To-run.From)
	return int64(share)
}

// joinBytes is the longest extent that Push makes out of several.
const joinBytes = 256 << 10

// Queue is the live events, in rising runs. The zero Queue is empty.
type Queue struct {
	// JoinAfter is the number of runs from which Push joins small neighbours. A short queue knows the time
	// and size of each commit; a long one needs little memory even if every event came alone.
	JoinAfter int

	runs   []Run
	events int64
	bytes  int64
}

// Runs returns the queue's own slice, valid until the next change.
func (q *Queue) Runs() []Run { return q.runs }

// Events returns the number of events.
func (q *Queue) Events() int64 { return q.events }

// Bytes returns their size.
func (q *Queue) Bytes() int64 { return q.bytes }

// After returns the runs that end after position, valid until the next change.
func (q *Queue) After(position uint64) []Run {
	return q.runs[sort.Search(len(q.runs), func(i int) bool { return q.runs[i].To > position }):]
}

// Push adds a run that comes after all the others.
func (q *Queue) Push(run Run) {
	q.events += run.Len()
	q.bytes += run.Bytes
	if n := len(q.runs); n > q.JoinAfter {
		last := &q.runs[n-1]
		length := int64(run.Offset) + int64(run.Length) - int64(last.Offset)
		if last.To == run.From && last.Dir == run.Dir && last.Segment == run.Segment && last.Offset < run.Offset && length <= joinBytes {
			last.To, last.Length, last.Bytes = run.To, uint32(length), last.Bytes+run.Bytes
			return
		}
	}
	q.runs = append(q.runs, run)
}

// Remove drops the events in r. It is quick near the head, which is where events leave.
func (q *Queue) Remove(r Range) {
	if r.From >= r.To {
		return
	}
	i := len(q.runs) - len(q.After(r.From))
	j := i
	kept := make([]Run, 0, 2)
	for ; j < len(q.runs) && q.runs[j].From < r.To; j++ {
		run := q.runs[j]
		gone := run.Part(r)
		q.events -= gone.Len()
		q.bytes -= gone.Bytes
		if run.From < r.From {
			kept = append(kept, run.Part(Range{run.From, r.From}))
		}
		if run.To > r.To {
			kept = append(kept, run.Part(Range{r.To, run.To}))
		}
	}
	freed := j - i - len(kept)
	if freed < 0 {
		q.runs = slices.Replace(q.runs, i, j, kept...)
		return
	}
	copy(q.runs[j-len(kept):], kept)
	if freed > 0 {
		copy(q.runs[freed:], q.runs[:i])
		q.runs = q.runs[freed:]
	}
}

// First returns the first stretch of one run that is at or after position and not in hidden.
func (q *Queue) First(position uint64, hidden Ranges) (Run, bool) {
	for {
		runs := q.After(position)
		if len(runs) == 0 {
			return Run{}, false
		}
		position = max(position, runs[0].From)
		switch hidden = hidden.After(position); {
		case len(hidden) == 0:
			return runs[0].Part(Range{position, math.MaxUint64}), true
		case hidden[0].From > position:
			return runs[0].Part(Range{position, hidden[0].From}), true
		}
		position = hidden[0].To
	}
}

// Gone returns the positions below next that the queue does not hold.
func (q *Queue) Gone(next uint64) (gone Ranges) {
	var from uint64
	for i := range q.runs {
		gone.Add(Range{from, q.runs[i].From})
		from = q.runs[i].To
	}
	gone.Add(Range{from, next})
	return gone
}
