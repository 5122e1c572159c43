package index

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

const universe = 80

func drawRange(t *rapid.T) Range {
	from := rapid.Uint64Range(0, universe).Draw(t, "from")
	return Range{from, rapid.Uint64Range(from, min(from+15, universe)).Draw(t, "to")}
}

func set(flags []bool, r Range, to bool) {
	for p := r.From; p < r.To; p++ {
		flags[p] = to
	}
}

func TestRangesAreASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s Ranges
		model := make([]bool, universe)
		for range 30 {
			r, add := drawRange(t), rapid.Bool().Draw(t, "add")
			if set(model, r, add); add {
				s.Add(r)
			} else {
				s.Remove(r)
			}
			for p, want := range model {
				if s.Has(uint64(p)) != want {
					t.Fatalf("%v is wrong about %d", s, p)
				}
			}
			for i, r := range s {
				if r.Len() <= 0 || i > 0 && s[i-1].To >= r.From {
					t.Fatalf("%v is not in its shortest form", s)
				}
			}
		}
	})
}

// Each event has ten bytes, and lies at ten times its position.
func TestQueueKeepsEachEventsPlace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		q, live, next := Queue{JoinAfter: rapid.IntRange(0, 5).Draw(t, "join")}, make([]bool, universe), uint64(0)
		for range 30 {
			if r := drawRange(t); rapid.Bool().Draw(t, "remove") {
				q.Remove(r)
				set(live, r, false)
			} else if r = (Range{next, min(next+uint64(r.Len())+1, universe)}); r.Len() > 0 {
				q.Push(Run{Range: r, Extent: Extent{Segment: 1, Offset: uint32(10 * r.From), Length: uint32(10 * r.Len())}, Bytes: 10 * r.Len()})
				set(live, r, true)
				next = r.To
			}
			var hidden Ranges
			hidden.Add(drawRange(t))
			hidden.Add(drawRange(t))
			offered, want := make([]bool, universe), slices.Clone(live)
			for run, ok := q.First(0, hidden); ok; run, ok = q.First(run.To, hidden) {
				if set(offered, run.Range, true); uint64(run.Offset) > 10*run.From || uint64(run.Offset+run.Length) < 10*run.To || run.Bytes != 10*run.Len() {
					t.Fatalf("%+v is misplaced", run)
				}
			}
			for _, r := range hidden {
				set(want, r, false)
			}
			if !slices.Equal(offered, want) || q.Bytes() != 10*q.Events() || q.Events() != int64(next)-q.Gone(next).Len() {
				t.Fatalf("with %v hidden, %+v offers %v, want %v", hidden, q, offered, want)
			}
		}
	})
}
