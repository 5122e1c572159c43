package meter

// wazero needs up to a thousand times a function's size in memory to compile it, takes quadratic
// time on some shapes, and cannot be stopped in the middle of a function. So the pass estimates the
// compiler's effort, in units of about 100 bytes of its memory, and bounds that.
const (
	maxFunctionEffort = 5_000_000
	maxModuleEffort   = 500_000_000
	maxFunctionLoops  = 2_000
	maxFunctionJoins  = 50_000
)

// tally counts what makes a function costly to compile.
type tally struct {
	checked uint64 // instructions that come with a check that may trap
	joins   uint64 // blocks and branches
	loops   uint64
	calls   uint64
	values  uint64 // passed by calls, blocks and branches
}

func (b *body) checkEffort(size int) {
	t := b.tally
	bound(t.loops, maxFunctionLoops, "loops in one function")
	bound(t.joins, maxFunctionJoins, "blocks and branches in one function")
	// Each variable may be tracked through every block, and each global is read again after every call.
	variables := uint64(b.locals + b.mutableGlobals)
	effort := 2*uint64(size) + 35*t.checked + 8*t.values + variables +
		(t.joins+4*t.loops)*(20+variables/2) + (t.calls+t.loops)*(20+2*uint64(b.mutableGlobals))
	b.effort += effort
	if effort > maxFunctionEffort {
		refuse("the function that ends at byte %d is too complex to compile (%d against a limit of %d): split it, or build with optimization",
			b.r.at, effort, maxFunctionEffort)
	}
	if b.effort > maxModuleEffort {
		refuse("the module has too much code to compile: make it smaller, or build with optimization")
	}
}
