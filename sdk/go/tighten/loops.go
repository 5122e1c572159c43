package main

import "slices"

// findLoops drops dead blocks. It reports false if the entry is in a loop, as it seems to be when one has two ways in.
func (f *function) findLoops() bool {
	type edge struct{ from, to *block }
	var backEdges []edge
	open, predecessors := map[*block]bool{}, map[*block][]*block{}
	var visit func(*block)
	visit = func(b *block) {
		open[b] = true
		for _, s := range b.successors() {
			predecessors[s] = append(predecessors[s], b)
			isOpen, seen := open[s]
			if isOpen {
				backEdges = append(backEdges, edge{b, s})
			} else if s.from = append(s.from, b); !seen {
				visit(s)
			}
		}
		open[b] = false
	}
	entry := f.blocks[0]
	visit(entry)
	f.blocks = slices.DeleteFunc(f.blocks, func(b *block) bool { return b != entry && b.from == nil })

	for _, e := range backEdges {
		if e.to.loop == nil {
			e.to.loop = map[*block]bool{e.to: true}
		}
		for todo := []*block{e.from}; len(todo) > 0; todo = todo[1:] {
			if b := todo[0]; !e.to.loop[b] {
				e.to.loop[b], todo = true, append(todo, predecessors[b]...)
			}
		}
		if e.to.loop[entry] {
			return false
		}
	}
	return true
}

// An item is a block, or the loop that the block heads.
type item struct {
	*block
	body []item
}

// arrange orders the blocks of a loop, or of the function for nil, so that every jump but that to a loop's head goes
// forward. It keeps the compiler's order where it can, and wazero keeps ours.
func (f *function) arrange(head *block) (items []item) {
	ready := func(b *block) bool {
		return !b.placed && (head == nil || head.loop[b]) && !slices.ContainsFunc(b.from, func(p *block) bool { return !p.placed })
	}
	for {
		i := slices.IndexFunc(f.blocks, func(b *block) bool { return !b.cold && ready(b) })
		if i < 0 {
			i = slices.IndexFunc(f.blocks, ready)
		}
		switch {
		case i < 0:
			return items
		case f.blocks[i].loop != nil && f.blocks[i] != head:
			items = append(items, item{f.blocks[i], f.arrange(f.blocks[i])})
		default:
			f.blocks[i].placed, f.placed = true, append(f.placed, f.blocks[i])
			items = append(items, item{block: f.blocks[i]})
		}
	}
}

// resumePoints returns the PCs that lead into the item.
func (it item) resumePoints() (pcs []int64) {
	if it.body == nil && it.resumeAt != 0 {
		return []int64{it.resumeAt}
	}
	for _, inner := range it.body {
		pcs = append(pcs, inner.resumePoints()...)
	}
	return pcs
}
