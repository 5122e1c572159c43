package main

import (
	"math"
	"slices"
)

// The compiler builds each function as
//
//	SP = global SP
//	block { loop { block { block { ... br_table PC } SEGMENT 0 } SEGMENT 1 } ... } return 1
//
// A jump sets PC and goes round the loop. A call pushes a return address, whose low bits are the PC of the next
// segment. If it yields 1 the goroutine is being switched: the caller returns 1 too, and is later called with that PC.
// No local is live across a call, and the stack may have moved.
const (
	localPC  = 0
	localSP  = 1
	globalSP = 0

	pcMask            = 1<<16 - 1
	returnAddressSize = 8
)

// Instructions of our own, which stand for the compiler's idioms.
const (
	opMoveSP   opcode = 0x100 + iota // SP += value
	opPush                           // value, as a return address
	opReloadSP                       // from the global, after a call
	opUnwindIf                       // return 1 if the call did
	opFrame                          // the frame's base plus value
)

// A block is code that is entered at its start and left at its end.
type block struct {
	code     []instruction
	taken    *block // if the value that code leaves is not zero
	next     *block // otherwise; nil after a return or a trap
	resumeAt int64  // the PC that resumes the function here, or 0
	cold     bool   // it ends in a panic or in a new stack

	loop   map[*block]bool // the members of the loop that it heads
	from   []*block        // its predecessors, without those in its own loop
	placed bool
}

func (b *block) successors() []*block {
	return slices.DeleteFunc([]*block{b.taken, b.next}, func(s *block) bool { return s == nil })
}

type function struct {
	blocks      []*block // the entry first
	lastEntryPC int64    // up to this PC, a call starts the function from the top
	placed      []*block

	entryDepth int64 // of SP above the frame's base, at the entry
	frameReach int64 // how far above the base it reads or writes
	frameTaken bool  // pointers into the frame exist

	resumeLocal, firstAddressLocal int64
}

type parser struct {
	function
	rest     []instruction
	callees  []role
	table    []int64
	segments map[int64]*block
	segment  int64
	here     *block
}

const anyValue = math.MinInt64

var (
	reloadSP     = []instruction{{op: opGlobalGet, value: globalSP}, {op: opLocalSet, value: localSP}}
	dispatch     = []instruction{{op: opLocalGet, value: localPC}, {op: opBrTable}, {op: opEnd}}
	jump         = []instruction{{op: opI32Const, value: anyValue}, {op: opLocalSet, value: localPC}, {op: opBr, value: anyValue}}
	openIf       = []instruction{{op: opIf, value: typeEmpty}}
	end          = []instruction{{op: opEnd}}
	unwindIf     = []instruction{{op: opBrIf, value: anyValue}}
	trapIf       = slices.Concat(openIf, []instruction{{op: opUnreachable}}, end)
	lowerSP      = movingSP(opI32Sub)
	raiseSP      = movingSP(opI32Add)
	push         = append(movingSP(opI32Sub), instruction{op: opLocalGet, value: localSP}, instruction{op: opI64Const, value: anyValue}, instruction{op: opI64Store})
	directCall   = []instruction{{op: opI32Const}, {op: opCall, value: anyValue}}
	indirectCall = []instruction{
		{op: opI64Const, value: 16}, {op: opI64ShrU}, {op: opWrap}, {op: opLocalSet, value: localPC},
		{op: opI32Const}, {op: opLocalGet, value: localPC}, {op: opCallIndirect, value: anyValue},
	}
)

func movingSP(op opcode) []instruction {
	return []instruction{
		{op: opLocalGet, value: localSP}, {op: opI32Const, value: anyValue}, {op: op},
		{op: opLocalTee, value: localSP}, {op: opGlobalSet, value: globalSP},
	}
}

// accept consumes the patterns if they all come next, and returns what they matched.
func (p *parser) accept(patterns ...[]instruction) []instruction {
	n := 0
	for _, pattern := range patterns {
		for _, want := range pattern {
			if n == len(p.rest) || p.rest[n].op != want.op || want.value != anyValue && p.rest[n].value != want.value {
				return nil
			}
			n++
		}
	}
	matched := p.rest[:n]
	p.rest = p.rest[n:]
	return matched
}

func parse(code []instruction, callees []role) (*function, bool) {
	p := parser{rest: code, callees: callees, table: []int64{0}, segments: map[int64]*block{}}
	if p.accept(reloadSP) == nil {
		return nil, false
	}
	for p.rest[0].op == opBlock || p.rest[0].op == opLoop {
		p.rest = p.rest[1:]
	}
	if matched := p.accept(dispatch); matched != nil {
		p.table = matched[1].table
	}
	p.lastEntryPC = int64(slices.IndexFunc(p.table, func(segment int64) bool { return segment > 0 })) - 1
	p.begin(p.segmentBlock(0))
	for len(p.rest) > 0 {
		if !p.step() {
			return nil, false
		}
	}
	return &p.function, true
}

func (p *parser) segmentBlock(segment int64) *block {
	if p.segments[segment] == nil {
		p.segments[segment] = new(block)
	}
	return p.segments[segment]
}

func (p *parser) segmentOf(pc int64) int64 { return p.table[min(pc, int64(len(p.table)-1))] }

func (p *parser) begin(b *block) { p.here, p.blocks = b, append(p.blocks, b) }

func (p *parser) fallInto(b *block) {
	p.here.next = b
	p.begin(b)
}

func (p *parser) add(code ...instruction) { p.here.code = append(p.here.code, code...) }

// step reads an idiom or an instruction, and reports whether it is understood.
func (p *parser) step() bool {
	if m := p.accept(openIf, jump, end); m != nil {
		p.here.taken = p.segmentBlock(p.segmentOf(m[1].value))
		p.fallInto(new(block))
	} else if m := p.accept(jump); m != nil {
		p.here.next = p.segmentBlock(p.segmentOf(m[0].value))
		p.begin(new(block))
	} else if m := p.accept(openIf, push, directCall, reloadSP, unwindIf, end); m != nil {
		return p.guard(p.call(m[1:]))
	} else if m := p.acceptCall(unwindIf); m != nil {
		return p.resumable(p.call(m))
	} else if m := p.acceptCall(trapIf); m != nil {
		p.add(slices.Concat(p.call(m).code, trapIf, []instruction{{op: opReloadSP}})...)
	} else if m := p.accept(lowerSP); m != nil {
		p.add(instruction{op: opMoveSP, value: -m[1].value})
	} else if m := p.accept(raiseSP); m != nil {
		p.add(instruction{op: opMoveSP, value: m[1].value})
	} else {
		return p.plain()
	}
	return true
}

func (p *parser) acceptCall(afterwards []instruction) []instruction {
	if m := p.accept(push, directCall, reloadSP, afterwards); m != nil {
		return m
	}
	return p.accept(push, indirectCall, reloadSP, afterwards)
}

type call struct {
	code []instruction
	pc   int64
	role role
}

func (p *parser) call(matched []instruction) call {
	address, rest := matched[len(push)-2].value, matched[len(push):]
	rest = rest[:slices.IndexFunc(rest, func(i instruction) bool { return i.op == opCall || i.op == opCallIndirect })+1]
	c := call{code: append([]instruction{{op: opPush, value: address}}, rest...), pc: address & pcMask}
	if last := rest[len(rest)-1]; last.op == opCall {
		c.role = p.callees[last.value]
	}
	return c
}

// guard moves the failure of a check for nil or for room on the stack out of the way.
func (p *parser) guard(c call) bool {
	failure := &block{code: append(c.code, instruction{op: opReturn}), cold: true}
	p.here.taken, p.blocks = failure, append(p.blocks, failure)
	p.fallInto(new(block))
	return c.role == panics || c.role == growsStack && p.segmentOf(c.pc) == 0
}

func (p *parser) resumable(c call) bool {
	if p.add(c.code...); c.role == panics {
		p.add(instruction{op: opReturn})
		p.here.cold = true
		p.begin(new(block))
		return true
	}
	p.add(instruction{op: opUnwindIf})
	// The segment may head a loop, which is better entered from a block before it.
	p.fallInto(&block{code: []instruction{{op: opReloadSP}}, resumeAt: c.pc})
	return c.role == returns && p.rest[0].op == opEnd && p.segmentOf(c.pc) == p.segment+1
}

func (p *parser) plain() bool {
	i := p.rest[0]
	switch p.rest = p.rest[1:]; i.op {
	case opNop:
	case opEnd:
		p.segment++
		p.fallInto(p.segmentBlock(p.segment))
	case opReturn, opUnreachable:
		p.add(i)
		p.begin(new(block))
	case opCall, opCallIndirect: // a tail call, or one of a helper with a convention of its own
		p.add(i, instruction{op: opReloadSP})
		return p.accept(reloadSP) != nil
	case opBlock, opLoop, opIf, opBr, opBrIf, opBrTable:
		return false
	default:
		p.add(i)
		return !i.is(opLocalSet, localSP) && !i.is(opLocalTee, localSP) && !i.is(opGlobalGet, globalSP) && !i.is(opGlobalSet, globalSP)
	}
	return true
}
