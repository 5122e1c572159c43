package meter

import (
	"cmp"
	"slices"
)

// widestGap is the most zeros that are written out to join two data segments.
const widestGap = 256

type segment struct {
	offset  int64
	content []byte
}

// joinData joins neighbouring data segments. Go's linker makes tens of thousands, and each costs time in every
// instantiation and every garbage collection. It leaves a section alone unless that is plainly safe: no code refers to
// a segment, and none overlaps another, so that their order does not matter and what lies between them is zero.
func (p *pass) joinData(checked list) list {
	segments := fixedSegments(checked)
	if p.sections[sectionDataCount].present || segments == nil {
		return checked
	}
	slices.SortFunc(segments, func(a, b segment) int { return cmp.Compare(a.offset, b.offset) })
	out, run := list{present: true}, segment{offset: segments[0].offset}
	flush := func() {
		out.items = appendSized(append(appendConst(append(out.items, 0), uint32(run.offset)), opEnd), run.content)
		out.count++
	}
	for _, next := range segments {
		gap := next.offset - run.offset - int64(len(run.content))
		if gap < 0 {
			return checked
		} else if gap > widestGap {
			flush()
			run, gap = segment{next.offset, run.content[:0]}, 0
		}
		run.content = append(append(run.content, make([]byte, gap)...), next.content...)
	}
	flush()
	return out
}

// takeImage lays the data out as it will lie in memory, and removes it from the module. It returns nil for data that
// is small, sparse, referred to by code, or not within the memory.
func (p *pass) takeImage() []byte {
	const smallest = 256 << 10
	data := &p.sections[sectionData]
	segments, end := fixedSegments(*data), int64(0)
	for _, s := range segments {
		end = max(end, s.offset+int64(len(s.content)))
	}
	if size := int64(len(data.items)); p.sections[sectionDataCount].present || size < smallest || end > min(4*size, p.InitialMemory) || end == 0 {
		return nil
	}
	image := make([]byte, (end+pageSize-1)/pageSize*pageSize)
	for _, s := range segments {
		copy(image[s.offset:], s.content)
	}
	*data = list{}
	return image
}

// fixedSegments returns nil unless every segment is active, at a plain offset.
func fixedSegments(checked list) []segment {
	r, segments := reader{data: checked.items}, slices.Grow([]segment(nil), int(checked.count))
	for range checked.count {
		if r.byte() != 0 || r.byte() != opI32Const {
			return nil
		}
		offset := r.signed(32)
		if r.byte() != opEnd || offset < 0 {
			return nil
		}
		segments = append(segments, segment{offset, r.bytes(r.u32())})
	}
	return segments
}
