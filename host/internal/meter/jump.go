package meter

// Go's compiler has no goto in Wasm, so it builds each function as
//
//	loop { block { block { ... br_table (local 0) } PART 0 } PART 1 } ...
//
// and jumps with `local 0 = k; br loop`. A jump forward can go straight to the end of the block that the table
// would choose, which saves an indirect branch and a fuel test. Local 0 is still set, so nothing else changes.

// dispatch is what is known of a loop that opens in that way.
type dispatch struct {
	headEnd int   // where its opening blocks have got to in the input
	targets []int // indexes into body.labels, by the value of local 0; the last is the default
}

// noteOpened follows a loop's head through the label that has just been opened at start.
func (b *body) noteOpened(start int) {
	top := len(b.labels) - 1
	opened, outer := &b.labels[top], b.labels[top-1].dispatch
	switch {
	case opened.values != 0:
	case opened.op == opLoop:
		opened.dispatch = &dispatch{headEnd: b.r.at}
	case opened.op == opBlock && outer != nil && outer.headEnd == start:
		opened.dispatch, outer.headEnd = outer, b.r.at
	}
}

// tableDispatch returns the dispatch whose table is the br_table at start, or nil.
func (b *body) tableDispatch(start int) *dispatch {
	d := b.labels[len(b.labels)-1].dispatch
	if d == nil || d.headEnd+2 != start || b.r.data[d.headEnd] != opLocalGet || b.r.data[d.headEnd+1] != 0 {
		return nil
	}
	return d
}

// shortcut returns the label that the br at start can go to in place of target.
func (b *body) shortcut(start, target int) int {
	d := b.labels[target].dispatch
	setsLocal := b.constantEnd+2 == start && b.r.data[b.constantEnd] == opLocalSet && b.r.data[b.constantEnd+1] == 0
	if d == nil || b.labels[target].op != opLoop || d.targets == nil || !setsLocal {
		return target
	}
	// A block that has ended may have left its place to another label.
	if next := d.targets[min(b.constant, uint32(len(d.targets)-1))]; next > target && next < len(b.labels) && b.labels[next].dispatch == d {
		return next
	}
	return target
}
