package format

// A checkpoint file is a label, a body, and a u32 checksum of both. With encryption the body is sealed. It is varints:
//
//	sequence | next position
//	marks   | marks x { directory, file, offset }
//	runs    | runs x { distance from the end of the one before, events, directory, file, offset, length, bytes, time }
//	cursors, as in a record's changes

import (
	"math"

	"github.com/flumewasm/flumewasm/channel/file/internal/index"
)

// Mark is a place in a directory's log.
type Mark struct {
	Segment uint64
	Offset  int64
}

// Checkpoint is the channel after the record numbered Sequence. It is only a short cut: the log says the same.
type Checkpoint struct {
	Sequence uint64
	Next     uint64
	Marks    map[uint8]Mark // by directory, where later records start
	Runs     []index.Run    // with the events that open transactions have taken
	Cursors  []Cursor
}

// Encode returns the content of a checkpoint file.
func (c *Checkpoint) Encode(channel string, keys Keys) ([]byte, error) {
	codec, err := NewCodec(channel, 0, 0, keys)
	if err != nil {
		return nil, err
	}
	label := codec.label(checkpointMagic)
	p := codec.seal(label, c.body(), nil)
	return le.AppendUint32(p, checksum(0, p)), nil
}

func (c *Checkpoint) body() []byte {
	p := appendNumbers(nil, c.Sequence, c.Next, uint64(len(c.Marks)))
	for dir, mark := range c.Marks {
		p = appendNumbers(p, uint64(dir), mark.Segment, uint64(mark.Offset))
	}
	p = appendNumbers(p, uint64(len(c.Runs)))
	var end uint64
	for _, run := range c.Runs {
		p, end = appendRange(p, run.Range, end), run.To
		p = appendNumbers(p, uint64(run.Dir), run.Segment, uint64(run.Offset), uint64(run.Length), uint64(run.Bytes), uint64(run.Time))
	}
	return appendCursors(p, c.Cursors)
}

// DecodeCheckpoint reads a checkpoint file, and may overwrite p. It returns the channel's id if
// the label is intact, whatever is wrong with the rest.
func DecodeCheckpoint(p []byte, keys Keys) (c *Checkpoint, channel string, err error) {
	id, err := decodeIdentity(checkpointMagic, p[:min(len(p), LabelSize)])
	if err != nil {
		return nil, "", err
	}
	end := len(p) - 4
	if end < LabelSize || checksum(0, p[:end]) != le.Uint32(p[end:]) {
		return nil, id.Channel, ErrDamaged
	}
	codec, err := id.Codec(keys)
	if err != nil {
		return nil, id.Channel, err
	}
	if p, err = codec.open(p[LabelSize:end], nil); err == nil {
		c, err = decodeCheckpointBody(p)
	}
	return c, id.Channel, err
}

func decodeCheckpointBody(p []byte) (*Checkpoint, error) {
	d := &decoder{rest: p}
	c := &Checkpoint{Sequence: d.atMost(maxPosition), Next: d.atMost(maxPosition), Marks: map[uint8]Mark{}}
	for range d.count(3) {
		dir := uint8(d.atMost(MaxDirs - 1))
		c.Marks[dir] = Mark{d.number(), int64(d.atMost(math.MaxUint32))}
	}
	c.Runs = make([]index.Run, d.count(8))
	var end uint64
	for i := range c.Runs {
		run := &c.Runs[i]
		run.Range = d.rangeAfter(end)
		run.Dir, run.Segment = uint8(d.atMost(MaxDirs-1)), d.number()
		run.Offset, run.Length = uint32(d.atMost(math.MaxUint32)), uint32(d.atMost(math.MaxUint32))
		run.Bytes, run.Time = int64(d.atMost(math.MaxUint32)), int64(d.number())
		end = run.To
	}
	c.Cursors = d.cursors()
	if d.finish() != nil || end > c.Next {
		return nil, ErrDamaged
	}
	return c, nil
}
