package meter

// widestGap is the most zeros that are written out to join two data segments.
const widestGap = 256

// joinData joins neighbouring data segments. Go's linker makes tens of thousands, and each costs time in every
// instantiation and every garbage collection. It leaves a section alone unless that is plainly safe: no code refers to
// a segment, and they ascend without overlap, so that what lies between them is zero.
func (p *pass) joinData(checked list) list {
	if p.sections[sectionDataCount].present {
		return checked
	}
	out, r := list{present: true}, reader{data: checked.items}
	var start int64
	var run []byte
	flush := func() {
		if len(run) > 0 {
			out.items = appendSized(append(appendConst(append(out.items, 0), uint32(start)), opEnd), run)
			out.count, run = out.count+1, run[:0]
		}
	}
	for range checked.count {
		if r.byte() != 0 || r.byte() != opI32Const {
			return checked
		}
		offset := r.signed(32)
		gap := offset - start - int64(len(run))
		if r.byte() != opEnd || gap < 0 {
			return checked
		}
		content := r.bytes(r.u32())
		if len(content) == 0 { // it can still be out of bounds
			return checked
		}
		if gap > widestGap || len(run) == 0 {
			flush()
			start, gap = offset, 0
		}
		run = append(append(run, make([]byte, gap)...), content...)
	}
	flush()
	return out
}
