package meter

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/flumewasm/flumewasm/internal/testtool"
)

// jumpingProgram is built as Go builds functions. Its result is a hash of the parts that ran, and of local 0 in each.
func jumpingProgram(random *rand.Rand) string {
	const parts = 8
	var text strings.Builder
	text.WriteString(`(module (func (export "run") (result i32) (local $pc i32) (local $hash i32) (local $steps i32) (local $other i32)
		block $out loop $top `)
	for part := parts - 1; part >= 0; part-- {
		fmt.Fprintf(&text, "block $p%d ", part)
	}
	if random.IntN(4) == 0 { // then the table must not be skipped
		text.WriteString("(local.set $hash (i32.add (local.get $hash) (i32.const 1))) ")
	}
	text.WriteString([]string{"local.get $pc", "local.get $pc", "local.get $other"}[random.IntN(3)] + " br_table")
	for range parts + 1 {
		fmt.Fprintf(&text, " $p%d", random.IntN(parts))
	}
	for part := range parts {
		fmt.Fprintf(&text, ` end
			(local.set $hash (i32.add (i32.mul (local.get $hash) (i32.const 31)) (i32.add (local.get $pc) (i32.const %d))))
			(br_if $out (i32.gt_u (local.tee $steps (i32.add (local.get $steps) (i32.const 1))) (i32.const 200)))
			(block (block (if (i32.and (local.get $hash) (i32.const %d)) (then (local.set %s (i32.const %d)) (br $top)))))`,
			part*100, 1<<random.IntN(4), []string{"$pc", "$pc", "$other"}[random.IntN(3)], random.IntN(parts+3)-1)
	}
	return text.String() + " (local.set $pc (i32.const 1)) br $top end end local.get $hash))"
}

func TestShortcutsBehaveTheSame(t *testing.T) {
	h := newHost(t, wazero.NewRuntimeConfigInterpreter())
	for seed := range uint64(100) {
		wasm := testtool.Wat(t, jumpingProgram(rand.New(rand.NewPCG(seed, 0))))
		if got, want := h.call(t, h.startMetered(t, wasm), "run"), h.call(t, h.start(t, wasm), "run"); got != want {
			t.Fatalf("seed %d: the result is %d, want %d", seed, got, want)
		}
	}
}
