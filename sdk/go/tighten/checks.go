package main

import "slices"

// wazero leaves out a bounds check when the same value has passed one for a higher offset. So an address that is
// used again is kept in a local, and its first use is preceded by a probe: a load, from the highest offset, whose
// result is dropped and of which only the check remains.

const addressLocals = 6

// An origin is the local or the slot of the frame that an address was read from.
type origin struct {
	op    opcode // opLocalGet or opFrame; 0 for none
	index int64
}

// known is what holds at some point of the code.
type known struct {
	frameProbed bool
	origins     [addressLocals]origin
	oldest      int
}

func (k *known) forget(stale func(origin) bool) {
	for i, o := range k.origins {
		if stale(o) {
			k.origins[i] = origin{}
		}
	}
}

func (f *function) shareChecks() {
	atEnd := map[*block]known{}
	for _, b := range f.placed {
		var k known
		if len(b.from) == 1 && b.loop == nil && b.resumeAt == 0 {
			k = atEnd[b.from[0]]
		}
		b.code = f.shareWithin(b.code, &k)
		atEnd[b] = k
	}
}

func (f *function) shareWithin(code []instruction, k *known) (out []instruction) {
	reach, slots := map[int]int64{}, map[int]bool{} // by the index of an address, and of an access to the frame
	for n, i := range code {
		if !i.op.loads() && !i.op.stores() {
			continue
		}
		if at := addressOf(code[:n], i); at >= 0 {
			reach[at], slots[n] = i.value+i.op.width(), code[at].op == opFrame
		}
	}
	type firstUse struct {
		at    int // in out, of room for a probe
		reach int64
	}
	firstUses := map[int64]firstUse{} // by local. Only this block's accesses are sure to follow a probe.
	for n, i := range code {
		switch {
		case i.op == opFrame:
			if reach[n] > 0 && !k.frameProbed {
				out, k.frameProbed = append(out, probe(localSP, f.frameReach)...), true
			}
		case i.op == opWrap && reach[n] > 0:
			var local int64
			var fresh bool
			if out, local, fresh = f.keepAddress(out, k); local < 0 {
				break
			}
			if first, used := firstUses[local]; !used || fresh {
				firstUses[local], out = firstUse{len(out), reach[n]}, append(out, roomForProbe...)
			} else if reach[n] > first.reach {
				firstUses[local] = firstUse{first.at, reach[n]}
				copy(out[first.at:], probe(local, reach[n]))
			}
			i = instruction{op: opLocalGet, value: local}
		case i.op == opCall, i.op == opCallIndirect, i.is(opLocalSet, localSP):
			*k = known{}
		case i.op == opLocalSet, i.op == opLocalTee:
			k.forget(func(o origin) bool { return o == origin{opLocalGet, i.value} })
		case i.op.stores() && slots[n]:
			k.forget(func(o origin) bool { return o.op == opFrame && o.index > i.value-8 && o.index < i.value+8 })
		case i.op.stores() && (f.frameTaken || addressOf(code[:n], i) < 0), i.op == opMemoryCopy, i.op == opMemoryFill:
			k.forget(func(o origin) bool { return o.op == opFrame })
		}
		out = append(out, i)
	}
	return slices.DeleteFunc(out, func(i instruction) bool { return i.op == opNop })
}

// keepAddress takes the address that code ends with into a local, unless one has it already. The local is -1 for an
// address that was computed.
func (f *function) keepAddress(code []instruction, k *known) (_ []instruction, local int64, fresh bool) {
	var o origin
	n, length := len(code), 1
	switch {
	case n >= 1 && (code[n-1].op == opLocalGet || code[n-1].op == opLocalTee): // a tee has just been forgotten
		o = origin{opLocalGet, code[n-1].value}
	case n >= 2 && code[n-1].op == opI64Load && code[n-2].op == opFrame:
		o, length = origin{opFrame, code[n-1].value}, 2
	default:
		return code, -1, false
	}
	if i := slices.Index(k.origins[:], o); i >= 0 {
		return code[:n-length], f.firstAddressLocal + int64(i), false
	}
	local, k.origins[k.oldest], k.oldest = f.firstAddressLocal+int64(k.oldest), o, (k.oldest+1)%addressLocals
	return append(code, instruction{op: opWrap}, instruction{op: opLocalSet, value: local}), local, true
}

func probe(local, reach int64) []instruction {
	return []instruction{{op: opLocalGet, value: local}, {op: opI32Load8U, value: reach - 1}, {op: opDrop}}
}

var roomForProbe = []instruction{{op: opNop}, {op: opNop}, {op: opNop}}
