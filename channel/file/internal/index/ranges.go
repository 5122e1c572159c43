// Package index is what the file channel keeps in memory: which positions are live, and where they are stored.
package index

import (
	"slices"
	"sort"
)

// Range is the positions From to To-1.
type Range struct{ From, To uint64 }

// Len returns the number of positions.
func (r Range) Len() int64 { return int64(r.To - r.From) }

// Ranges is a set of positions: rising ranges that do not touch.
type Ranges []Range

// Len returns the number of positions.
func (s Ranges) Len() (n int64) {
	for _, r := range s {
		n += r.Len()
	}
	return n
}

// After returns the ranges that end after position.
func (s Ranges) After(position uint64) Ranges {
	return s[sort.Search(len(s), func(i int) bool { return s[i].To > position }):]
}

// Has reports whether position is in the set.
func (s Ranges) Has(position uint64) bool {
	s = s.After(position)
	return len(s) > 0 && s[0].From <= position
}

// End returns the position after the last, or 0.
func (s Ranges) End() uint64 {
	if len(s) == 0 {
		return 0
	}
	return s[len(s)-1].To
}

// Add puts r into the set.
func (s *Ranges) Add(r Range) {
	if r.From >= r.To {
		return
	}
	i := sort.Search(len(*s), func(i int) bool { return (*s)[i].To >= r.From })
	j := i
	for ; j < len(*s) && (*s)[j].From <= r.To; j++ {
		r = Range{min(r.From, (*s)[j].From), max(r.To, (*s)[j].To)}
	}
	*s = slices.Replace(*s, i, j, r)
}

// Remove takes r out of the set.
func (s *Ranges) Remove(r Range) {
	if r.From >= r.To {
		return
	}
	i := len(*s) - len(s.After(r.From))
	j := i
	kept := make([]Range, 0, 2)
	for ; j < len(*s) && (*s)[j].From < r.To; j++ {
		if old := (*s)[j]; old.From < r.From {
			kept = append(kept, Range{old.From, r.From})
		}
		if old := (*s)[j]; old.To > r.To {
			kept = append(kept, Range{r.To, old.To})
		}
	}
	*s = slices.Replace(*s, i, j, kept...)
}
