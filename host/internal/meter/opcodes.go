package meter

const (
	opUnreachable  = 0x00
	opNop          = 0x01
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opElse         = 0x05
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opSelect       = 0x1b
	opSelectTyped  = 0x1c
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opLocalTee     = 0x22
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opTableGet     = 0x25
	opTableSet     = 0x26
	opFirstAccess  = 0x28 // i32.load
	opLastAccess   = 0x3e // i64.store32
	opMemorySize   = 0x3f
	opMemoryGrow   = 0x40
	opI32Const     = 0x41
	opI64Const     = 0x42
	opF32Const     = 0x43
	opF64Const     = 0x44
	opFirstNumeric = 0x45 // i32.eqz
	opI32LtS       = 0x48
	opI32GeS       = 0x4e
	opI32Sub       = 0x6b
	opI32ShrU      = 0x76
	opLastNumeric  = 0xc4 // i64.extend32_s
	opRefNull      = 0xd0
	opRefIsNull    = 0xd1
	opRefFunc      = 0xd2
	opMisc         = 0xfc
	opVector       = 0xfd
)

// Instructions that follow opMisc.
const (
	miscLastTruncate = iota + 7
	miscMemoryInit
	miscDataDrop
	miscMemoryCopy
	miscMemoryFill
	miscTableInit
	miscElemDrop
	miscTableCopy
	miscTableGrow
	miscTableSize
	miscTableFill
)

const vectorConst = 12

// mayTrap tells whether a numeric instruction is an integer division or a truncation from a float.
func mayTrap(op byte) bool {
	return op >= 0x6d && op <= 0x70 || op >= 0x7f && op <= 0x82 || op >= 0xa8 && op <= 0xb1 && op != 0xac && op != 0xad
}

func refuseOpcode(r *reader, op byte) {
	switch op {
	case 0x06, 0x07, 0x08, 0x09, 0x0a, 0x18, 0x19, 0x1f:
		unsupported(featureThrow)
	case 0x12, 0x13:
		unsupported("tail calls")
	case 0x14, 0x15, 0xd3, 0xd4, 0xd5, 0xd6, 0xfb:
		unsupported(featureGC)
	case 0xfe:
		unsupported(featureThread)
	}
	r.malformed("unknown opcode %#x", op)
}

func skipMemoryIndex(r *reader) {
	if r.byte() != 0 {
		unsupported("several memories")
	}
}

func skipAccess(r *reader) {
	r.index(5, "alignment")
	r.u32()
}

// skipVector passes over a SIMD instruction.
func skipVector(r *reader) {
	start := r.at
	op := r.u32()
	// wazero takes one byte for the opcode, and the 0x01 that ends a two-byte opcode for a nop. It
	// would misread a padded opcode, and so see other instructions than this pass does.
	if op < 0x80 && r.at-start > 1 || r.at-start > 2 {
		r.malformed("a SIMD opcode is padded")
	}
	switch op {
	case 154, 162, 165, 166, 175, 176, 178, 179, 180, 187, 194, 197, 198, 207, 208, 210, 211, 212, 226, 238:
		r.malformed("unknown SIMD opcode %d", op)
	}
	switch {
	case op < vectorConst, op == 92, op == 93: // loads and stores
		skipAccess(r)
	case op <= 13: // v128.const and shuffle
		r.bytes(16)
	case op >= 21 && op <= 34: // extract or replace a lane
		r.byte()
	case op >= 84 && op <= 91: // load or store a lane
		skipAccess(r)
		r.byte()
	case op > 255:
		unsupported("relaxed SIMD")
	}
}
