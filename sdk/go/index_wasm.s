#include "textflag.h"

// Compiled Go pays a bounds check for each load and an indirect jump for each turn of a loop. This pays one check
// for 32 bytes, as it loads backwards from one 32-bit address. The only register for that is PC_B, which a
// function without calls has no other use for.
#define ADDRESS PC_B
#define START R0
#define END R1
#define WANTED R2 // in each of its bytes
#define AT R3
#define WORD R4
#define ONES R5
#define UNWANTED R6 // the complement

#define HIGHS $-0x7f7f7f7f7f7f7f80

// MARKS gives a word whose lowest bit among HIGHS lies in the first wanted byte of those at an offset.
#define MARKS(offset) \
	Get ADDRESS; I64Load $offset; Tee WORD; Get WANTED; I64Xor; Get ONES; I64Sub; \
	Get WORD; Get UNWANTED; I64Xor; I64And

// LEFT tells whether so many bytes are left.
#define LEFT(size) Get AT; I64Const $size; I64Add; Get END; I64LeU

#define SKIP(size) Get AT; I64Const $size; I64Add; Set AT

// FOUND returns the index of the address on the stack.
#define FOUND Get START; I64Sub; Set AT; MOVD AT, ret+32(FP); RET

// func IndexByte(p []byte, c byte) int
TEXT ·IndexByte(SB), NOSPLIT, $0-40
	MOVB c+24(FP), WANTED
	MOVD p_len+8(FP), END
	MOVD p_base+0(FP), START
	I64Const $0x0101010101010101; Tee ONES; Get WANTED; I64Mul; Tee WANTED
	I64Const $-1; I64Xor; Set UNWANTED
	Get START; Tee AT; Get END; I64Add; Set END

	Loop
		LEFT(32)
		If
			Get AT; I32WrapI64; Set ADDRESS
			MARKS(24); MARKS(16); I64Or; MARKS(8); I64Or; MARKS(0); I64Or
			I64Const HIGHS; I64And; I64Eqz
			If
				SKIP(32)
				Br $2
			End
		End
	End

	Loop
		LEFT(8)
		If
			Get AT; I32WrapI64; Set ADDRESS
			MARKS(0); I64Const HIGHS; I64And; Tee WORD; I64Eqz
			If
				SKIP(8)
				Br $2
			End
			Get WORD; I64Ctz; I64Const $3; I64ShrU; Get AT; I64Add
			FOUND
		End
	End

	Loop
		LEFT(1)
		If
			Get AT; I32WrapI64; I64Load8U $0; Get WANTED; I64Const $0xff; I64And; I64Ne
			If
				SKIP(1)
				Br $2
			End
			Get AT
			FOUND
		End
	End

	MOVD $-1, ret+32(FP)
	RET
