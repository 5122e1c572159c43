package main

import "slices"

// A label is an open block or loop. The function's way out for unwinding, and an if, have no target.
type label struct {
	target *block
	isLoop bool
}

type emitter struct {
	*function
	out    []instruction
	labels []label
}

func (f *function) emit(items []item) []instruction {
	e := emitter{function: f}
	e.add(setBase(f.entryDepth)...)
	e.open(opBlock, label{})
	e.region(items, []instruction{{op: opLocalGet, value: localPC}, {op: opI32Const, value: f.lastEntryPC}, {op: opI32GtU}})
	e.close()
	return append(e.out, instruction{op: opI32Const, value: 1}, instruction{op: opEnd})
}

func (e *emitter) add(code ...instruction) { e.out = append(e.out, code...) }

func (e *emitter) open(op opcode, l label) {
	e.add(instruction{op: op, value: typeEmpty})
	e.labels = append(e.labels, l)
}

func (e *emitter) close() {
	e.add(instruction{op: opEnd})
	e.labels = e.labels[:len(e.labels)-1]
}

func (e *emitter) branch(op opcode, to label) {
	e.add(instruction{op: op, value: int64(len(e.labels) - 1 - slices.Index(e.labels, to))})
}

// jump goes to the end of a block before the target, or else to the head of a loop that is open.
func (e *emitter) jump(op opcode, target *block) {
	e.branch(op, label{target, slices.Contains(e.labels, label{target, true})})
}

// region emits the items of the function or of a loop. resuming is the test for a resumption that leads into it.
func (e *emitter) region(items []item, resuming []instruction) {
	labelled := make([]bool, len(items))
	for i := len(items) - 1; i > 0; i-- {
		it, before := items[i], items[i-1]
		labelled[i] = len(it.resumePoints()) > 0 || len(it.from) > 1 || it.from[0] != before.block || before.body != nil
		if labelled[i] {
			e.open(opBlock, label{target: it.block})
		}
	}
	e.resume(items, resuming)
	for i, it := range items {
		if labelled[i] {
			e.close()
		}
		if it.body != nil {
			e.open(opLoop, label{it.block, true})
			e.region(it.body, []instruction{{op: opLocalGet, value: e.resumeLocal}})
			e.close()
		} else if i+1 < len(items) {
			e.block(it.block, items[i+1].block)
		} else {
			e.block(it.block, nil)
		}
	}
}

// resume branches to the item that a resumption leads into. A loop then does the same with its own.
func (e *emitter) resume(items []item, resuming []instruction) {
	if len(item{block: items[0].block, body: items}.resumePoints()) == 0 {
		return
	}
	e.add(resuming...)
	e.open(opIf, label{})
	if resuming[0].value == localPC {
		e.add(instruction{op: opLocalGet, value: localPC}, instruction{op: opLocalSet, value: e.resumeLocal})
	}
	for _, it := range items[1:] {
		for _, pc := range it.resumePoints() {
			e.add(instruction{op: opLocalGet, value: e.resumeLocal}, instruction{op: opI32Const, value: pc}, instruction{op: opI32Eq})
			e.branch(opBrIf, label{target: it.block})
		}
	}
	e.add(instruction{op: opUnreachable})
	e.close()
}

func (e *emitter) block(b, following *block) {
	if b.resumeAt != 0 {
		e.add(instruction{op: opI32Const}, instruction{op: opLocalSet, value: e.resumeLocal})
	}
	for _, i := range b.code {
		switch {
		case i.op == opUnwindIf:
			e.add(instruction{op: opBrIf, value: int64(len(e.labels) - 1)})
		case i.op != opFrame:
			e.add(i)
		case i.value == 0:
			e.add(instruction{op: opLocalGet, value: localSP})
		default:
			e.add(instruction{op: opLocalGet, value: localSP}, instruction{op: opI32Const, value: i.value}, instruction{op: opI32Add})
		}
	}
	taken, next := b.taken, b.next
	if taken != nil && taken == following {
		e.out, taken, next = appendSimplified(e.out, instruction{op: opI32Eqz}), next, taken
	}
	if taken != nil {
		e.jump(opBrIf, taken)
	}
	if next != nil && next != following {
		e.jump(opBr, next)
	}
}
