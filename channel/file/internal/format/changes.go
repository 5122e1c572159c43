package format

import "github.com/flumewasm/flumewasm/channel/file/internal/index"

// maxPosition keeps counts of events, and sums of two, inside an int64.
const maxPosition = 1 << 62

// Cursor is one key of an owner's cursor. An empty Value deletes the key.
type Cursor struct {
	Owner, Key string
	Value      []byte
}

// Changes is what a record does, other than adding events:
//
//	ranges  | ranges x { distance from the end of the one before, length }
//	cursors | cursors x { owner, key, value }, each a length and bytes
type Changes struct {
	Consumed index.Ranges
	Cursors  []Cursor
}

// Encode returns nothing when there are no changes.
func (c Changes) Encode() []byte {
	if len(c.Consumed) == 0 && len(c.Cursors) == 0 {
		return nil
	}
	return appendCursors(appendRanges(make([]byte, 0, 32), c.Consumed), c.Cursors)
}

// decodeChanges returns values that do not alias p.
func decodeChanges(p []byte) (Changes, error) {
	d := &decoder{rest: p}
	c := Changes{d.ranges(), d.cursors()}
	return c, d.finish()
}

func appendRanges(p []byte, ranges index.Ranges) []byte {
	p = appendNumbers(p, uint64(len(ranges)))
	var end uint64
	for _, r := range ranges {
		p, end = appendRange(p, r, end), r.To
	}
	return p
}

func (d *decoder) ranges() (ranges index.Ranges) {
	var end uint64
	for range d.count(2) {
		r := d.rangeAfter(end)
		ranges, end = append(ranges, r), r.To
	}
	return ranges
}

func appendRange(p []byte, r index.Range, after uint64) []byte {
	return appendNumbers(p, r.From-after, r.To-r.From)
}

func (d *decoder) rangeAfter(end uint64) index.Range {
	from := end + d.atMost(maxPosition-end)
	r := index.Range{From: from, To: from + d.atMost(maxPosition-from)}
	if r.Len() == 0 {
		d.fail()
	}
	return r
}

func appendCursors(p []byte, cursors []Cursor) []byte {
	p = appendNumbers(p, uint64(len(cursors)))
	for _, c := range cursors {
		p = appendField(appendField(appendField(p, c.Owner), c.Key), c.Value)
	}
	return p
}

func (d *decoder) cursors() (cursors []Cursor) {
	for range d.count(3) {
		cursors = append(cursors, Cursor{string(d.field()), string(d.field()), append([]byte(nil), d.field()...)})
	}
	return cursors
}
