package meter

// A unit of fuel is about one simple instruction. Code pays in advance at three kinds of place:
//
//   - a function's entry, for the longest path through it;
//   - a loop's head, for the longest way round;
//   - wherever some path has run for maxStretch since the entry or the last such place.
//
// The third lets the first two be capped at maxStretch, and keeps a deep recursion from doing
// long unchecked work as it returns.
const (
	fullTank   = 1 << 21
	maxStretch = 1000
	// A function that calls nothing and costs less than freeLeaf is covered by its caller's callCost.
	freeLeaf = 64
	callCost = 16
	loopCost = 4
	bulkCost = 16
	exitCost = 200 // instructions that leave for Go

	// Bulk instructions pay their length, shifted right. A shift of two or more keeps the count from wrapping.
	memoryShift = 3
	tableShift  = 2
	// A function that calls also pays its size, shifted right. Its frame cannot be much larger than
	// its code, so this limits how far the stack grows between two ticks.
	frameShift = 2
)

// A path is the worst case over all the ways to reach an instruction without going round a loop.
// The zero value means that there is no way.
type path struct {
	cost    int32 // from the function's entry, starting at 1
	stretch int32
}

func (p *path) join(other path) {
	p.cost, p.stretch = max(p.cost, other.cost), max(p.stretch, other.stretch)
}

func (p *path) extend(cost int32) {
	if p.cost > 0 {
		p.cost += cost
		p.stretch += cost
	}
}

// appendDebit appends code for fuel -= cost, and tells where the cost is, for setCost.
func (p *pass) appendDebit(out []byte, cost uint32) (_ []byte, costAt int) {
	out = appendU32(append(out, opGlobalGet), p.fuelGlobal())
	costAt = len(out) + 1
	return appendU32(append(appendConst(out, cost), opI32Sub, opGlobalSet), p.fuelGlobal()), costAt
}

// setCost lowers the cost of a debit that was made for maxStretch, which takes two bytes.
func setCost(out []byte, costAt int, cost int32) {
	cost = min(cost, maxStretch)
	out[costAt], out[costAt+1] = byte(cost)|0x80, byte(cost>>7)
}

// appendFuelTest appends code that compares the fuel with zero.
func (p *pass) appendFuelTest(out []byte, comparison byte) []byte {
	return append(appendU32(append(out, opGlobalGet), p.fuelGlobal()), opI32Const, 0, comparison)
}

// appendRefill appends code for tick(); fuel = fullTank.
func (p *pass) appendRefill(out []byte) []byte {
	out = appendU32(append(out, opCall), p.tickFunction())
	return appendU32(append(appendConst(out, fullTank), opGlobalSet), p.fuelGlobal())
}

func (p *pass) appendRefillIfEmpty(out []byte) []byte {
	out = append(p.appendFuelTest(out, opI32LtS), opIf, typeEmpty)
	return append(p.appendRefill(out), opEnd)
}

// appendCharge appends code that pays a fixed cost.
func (p *pass) appendCharge(out []byte, cost uint32) []byte {
	if !Enabled {
		return out
	}
	out, _ = p.appendDebit(out, cost)
	return p.appendRefillIfEmpty(out)
}

// appendLengthCharge appends code that pays for the length on top of the stack, and leaves it there.
func (p *pass) appendLengthCharge(out []byte, spareLocal, shift uint32) []byte {
	if !Enabled {
		return out
	}
	out = appendU32(append(out, opLocalTee), spareLocal)
	out = appendU32(append(out, opGlobalGet), p.fuelGlobal())
	out = appendU32(append(out, opLocalGet), spareLocal)
	out = appendU32(append(appendConst(out, shift), opI32ShrU, opI32Sub, opGlobalSet), p.fuelGlobal())
	return p.appendRefillIfEmpty(out)
}

// appendLoopHead and appendLoopTail go round the body of a loop:
//
//	loop { fuel -= cost; if fuel >= 0 { BODY } else { refill; continue } }
//
// This keeps the refill out of the loop's way. Where a call rejoins the body, wazero jumps over it
// and reloads the registers on every turn.
func (p *pass) appendLoopHead(out, blockType []byte) (_ []byte, costAt int) {
	out, costAt = p.appendDebit(out, maxStretch)
	return append(append(p.appendFuelTest(out, opI32GeS), opIf), blockType...), costAt
}

func (p *pass) appendLoopTail(out []byte) []byte {
	return append(p.appendRefill(append(out, opElse)), opBr, 1, opEnd)
}
