package main

// SP is always a known depth above the lowest place that the function writes: that of the return address for its
// calls. So localSP can hold that base instead, changing only when a call may have moved the stack, and the global
// need only be set on the way out.

const (
	maxFrame = 1 << 16 // a larger one could reach below address 0 before the stack has grown
	// Go keeps its first page empty, so an address minus less than this does not wrap round.
	maxFoldedOffset = 4096
)

// fixFrame reports false if the depth is not the same on every way to a block.
func (f *function) fixFrame() bool {
	f.entryDepth = returnAddressSize
	for _, b := range f.blocks {
		for _, i := range b.code {
			if i.op == opMoveSP {
				f.entryDepth = max(f.entryDepth, returnAddressSize-i.value)
			}
		}
	}
	depths := map[*block]int64{f.blocks[0]: f.entryDepth}
	for todo := f.blocks[:1:1]; len(todo) > 0; todo = todo[1:] {
		b := todo[0]
		depth, ok := f.lower(b, depths[b])
		if !ok || b.resumeAt != 0 && depths[b] != returnAddressSize {
			return false
		}
		for _, s := range b.successors() {
			if known, seen := depths[s]; !seen {
				depths[s], todo = depth, append(todo, s)
			} else if known != depth {
				return false
			}
		}
	}
	return f.entryDepth <= maxFrame
}

// lower replaces the uses of SP in b, and returns the depth at its end.
func (f *function) lower(b *block, depth int64) (_ int64, ok bool) {
	var out []instruction
	published := false // the global holds SP, or what a callee made of it
	for _, i := range b.code {
		switch {
		case i.op == opMoveSP:
			if depth, published = depth+i.value, false; depth < returnAddressSize {
				return 0, false
			}
		case i.is(opLocalGet, localSP):
			out = append(out, instruction{op: opFrame, value: depth})
		case i.op == opPush:
			slot := instruction{op: opFrame, value: depth - returnAddressSize}
			out = f.appendAccess(append(out, slot, instruction{op: opI64Const, value: i.value}), instruction{op: opI64Store})
			out, published = append(out, slot, instruction{op: opGlobalSet, value: globalSP}), true
		case i.op == opReloadSP:
			out, published = append(out, setBase(depth)...), true
		case i.op == opCall, i.op == opCallIndirect, i.op == opReturn:
			if !published {
				out = append(out, instruction{op: opFrame, value: depth}, instruction{op: opGlobalSet, value: globalSP})
			}
			out = append(out, i)
		case i.op.loads(), i.op.stores():
			out = f.appendAccess(out, i)
		default:
			out = appendSimplified(out, i)
		}
	}
	for n := 1; n < len(out); n++ {
		f.frameTaken = f.frameTaken || out[n-1].op == opFrame && out[n].op == opExtendU
	}
	b.code = out
	// A block that does not go on must have said so: the last one, which falls off the function's end, is dead.
	return depth, b.next != nil || len(out) > 0 && (out[len(out)-1].op == opReturn || out[len(out)-1].op == opUnreachable)
}

func setBase(depth int64) []instruction {
	return []instruction{{op: opGlobalGet, value: globalSP}, {op: opI32Const, value: depth}, {op: opI32Sub}, {op: opLocalSet, value: localSP}}
}

// appendAccess moves what is added to a base from an access's address into its offset.
func (f *function) appendAccess(code []instruction, access instruction) []instruction {
	switch at := addressOf(code, access); {
	case at < 0:
	case code[at].op == opFrame:
		access.value, code[at].value = access.value+code[at].value, 0
		f.frameReach = max(f.frameReach, access.value+access.op.width())
	case code[at].op == opWrap && at >= 2 && code[at-1].op == opI64Add && code[at-2].op == opI64Const && uint64(code[at-2].value) < maxFoldedOffset:
		access.value += code[at-2].value
		code = append(code[:at-2], code[at:]...)
	}
	return append(code, access)
}

// addressOf returns the index of the instruction that yields the address for an access that follows code, or -1.
func addressOf(code []instruction, access instruction) int {
	at := len(code) - 1
	if access.op.stores() {
		for wanted := 1; wanted > 0 && at >= 0; at-- {
			operands, ok := code[at].op.operands()
			if !ok {
				return -1
			}
			wanted += operands - 1
		}
	}
	return at
}
