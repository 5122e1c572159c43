package store

import (
	"maps"

	"github.com/flumewasm/flumewasm/channel/file/internal/format"
	"github.com/flumewasm/flumewasm/channel/file/internal/index"
)

// State is what the records up to Sequence add up to. Replay and the running channel both change it through Apply alone.
// A take changes nothing until it commits, so the state always includes the events that open transactions hold.
type State struct {
	Sequence uint64
	Next     uint64 // the position of the next event
	Queue    index.Queue
	Cursors  Cursors
	Marks    map[uint8]format.Mark // by directory, where the records after Sequence start
}

// Apply adds the record that lies at the given place.
func (s *State) Apply(h *format.Header, changes format.Changes, at index.Extent) {
	if h.Position > s.Next {
		// Their records are deleted, and a summary will say that they were consumed; or else they are lost.
		s.Queue.Push(index.Run{Range: index.Range{From: s.Next, To: h.Position}, Time: h.Time})
		s.Next = h.Position
	}
	if h.Events > 0 && h.Position == s.Next {
		s.Next += uint64(h.Events)
		s.Queue.Push(index.Run{Range: index.Range{From: h.Position, To: s.Next}, Extent: at, Bytes: int64(h.BatchesSize), Time: h.Time})
	}
	for _, r := range changes.Consumed {
		s.Queue.Remove(r)
	}
	if h.Kind == format.Summary {
		s.Cursors = Cursors{}
	}
	s.Cursors.Set(changes.Cursors)
	s.Sequence = h.Sequence
	s.Marks[at.Dir] = format.Mark{Segment: at.Segment, Offset: int64(at.Offset) + int64(at.Length)}
}

// Checkpoint returns a copy of s.
func (s *State) Checkpoint() *format.Checkpoint {
	return &format.Checkpoint{
		Sequence: s.Sequence, Next: s.Next, Marks: maps.Clone(s.Marks),
		Runs: append([]index.Run(nil), s.Queue.Runs()...), Cursors: s.Cursors.List(),
	}
}

// Nowhere returns the live positions whose records replay did not find.
func (s *State) Nowhere() (lost index.Ranges) {
	for _, run := range s.Queue.Runs() {
		if run.Segment == 0 {
			lost.Add(run.Range)
		}
	}
	return lost
}

func restore(c *format.Checkpoint, joinAfter int) *State {
	s := &State{Sequence: c.Sequence, Next: c.Next, Queue: index.Queue{JoinAfter: joinAfter}, Marks: map[uint8]format.Mark{}}
	maps.Copy(s.Marks, c.Marks)
	for _, run := range c.Runs {
		s.Queue.Push(run)
	}
	s.Cursors.Set(c.Cursors)
	return s
}

// Cursors is every owner's keys. Values are shared and never changed. The zero Cursors is empty.
type Cursors struct {
	owners map[string]*cursor
	stored int64
}

type cursor struct {
	values map[string][]byte
	size   int
}

// KeySize is what a key counts against its owner's limit.
func KeySize(key string, value []byte) int {
	if len(value) == 0 {
		return 0
	}
	return len(key) + len(value)
}

// Set writes keys in order.
func (c *Cursors) Set(changes []format.Cursor) {
	const lengths = 6
	for _, change := range changes {
		if c.owners[change.Owner] == nil {
			if c.owners == nil {
				c.owners = map[string]*cursor{}
			}
			c.owners[change.Owner] = &cursor{values: map[string][]byte{}}
		}
		own := c.owners[change.Owner]
		keys, growth := len(own.values), KeySize(change.Key, change.Value)-KeySize(change.Key, own.values[change.Key])
		if own.values[change.Key] = change.Value; len(change.Value) == 0 {
			delete(own.values, change.Key)
		}
		own.size += growth
		c.stored += int64(growth + (len(own.values)-keys)*(len(change.Owner)+lengths))
	}
}

// Of returns owner's own map, which may be nil, and the sum of its KeySize.
func (c *Cursors) Of(owner string) (values map[string][]byte, size int) {
	if own := c.owners[owner]; own != nil {
		return own.values, own.size
	}
	return nil, 0
}

// Keys returns the number of keys of each owner that has any.
func (c *Cursors) Keys() map[string]int {
	keys := map[string]int{}
	for owner, own := range c.owners {
		if len(own.values) > 0 {
			keys[owner] = len(own.values)
		}
	}
	return keys
}

// StoredSize returns about how many bytes the cursors take in a summary.
func (c *Cursors) StoredSize() int64 { return c.stored }

// List returns every key, in no order.
func (c *Cursors) List() (all []format.Cursor) {
	for owner, own := range c.owners {
		for key, value := range own.values {
			all = append(all, format.Cursor{Owner: owner, Key: key, Value: value})
		}
	}
	return all
}
