package meter

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/flumewasm/flumewasm/internal/testtool"
)

type host struct {
	runtime wazero.Runtime
	ticks   int
}

func newHost(t *testing.T, config wazero.RuntimeConfig) *host {
	h := &host{runtime: wazero.NewRuntimeWithConfig(t.Context(), config)}
	t.Cleanup(func() { h.runtime.Close(t.Context()) })
	offer := func(module, name string, function any) {
		if _, err := h.runtime.NewHostModuleBuilder(module).NewFunctionBuilder().WithFunc(function).Export(name).Instantiate(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	offer(TickModule, TickName, func(context.Context) { h.ticks++ })
	offer("test", "one", func(context.Context) uint32 { return 1 })
	return h
}

func (h *host) start(t *testing.T, wasm []byte) api.Module {
	t.Helper()
	guest, err := h.runtime.Instantiate(t.Context(), wasm)
	if err != nil {
		t.Fatal(err)
	}
	return guest
}

func (h *host) startMetered(t *testing.T, wasm []byte) api.Module {
	t.Helper()
	module, err := Rewrite(wasm)
	if err != nil {
		t.Fatal(err)
	}
	return h.start(t, module.Wasm)
}

func (h *host) call(t *testing.T, guest api.Module, export string) uint32 {
	t.Helper()
	results, err := guest.ExportedFunction(export).Call(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return uint32(append(results, 0)[0])
}

// Each shape does work that is worth about 20 tanks, and must tick for it.
func TestNoWorkIsFree(t *testing.T) {
	const work = 20 * fullTank
	steps := func(n int) string { return strings.Repeat(`(drop (i32.const 0))`, n/2) }
	repeat := func(times int, code string) string {
		return fmt.Sprintf(`(func (export "run") (local $i i32) (loop %s
			(br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const %d)))))`, code, times)
	}
	tree := `(func (export "run") (call 1))`
	for i := 2; i < 22; i++ {
		tree += fmt.Sprintf(`(func (call %d) (call %[1]d))`, i)
	}
	for name, fields := range map[string]string{
		"short loop":        repeat(work/8, ""),
		"long loop":         repeat(work/10_000, steps(10_000)),
		"long else":         repeat(work/800, `(if (i32.const 0) (then) (else `+steps(800)+`))`),
		"after a branch":    repeat(work/800, `(block (br_table 0 0 (local.get $i))) `+steps(800)),
		"after an if":       repeat(work/800, `(if (i32.const 0) (then unreachable)) `+steps(800)),
		"leaf":              repeat(work/900, `(call $leaf)`) + `(func $leaf ` + steps(900) + `)`,
		"leaf that returns": repeat(work/900, `(call $leaf)`) + `(func $leaf ` + steps(900) + ` return)`,
		"leaf with a loop":  repeat(work/900, `(call $leaf)`) + `(func $leaf (loop ` + steps(900) + `))`,
		"long leaf":         repeat(work/10_000, `(call $leaf)`) + `(func $leaf ` + steps(10_000) + `)`,
		"call tree":         tree + `(func)`,
		"constant fill":     repeat(work/8192, `(memory.fill (i32.const 0) (i32.const 0) (i32.const 65536))`) + `(memory 1)`,
		"computed copy":     repeat(work/8192, `(memory.copy (i32.const 0) (i32.const 0) (i32.shl (i32.const 1) (i32.const 16)))`) + `(memory 1)`,
		"table fill":        repeat(work/2048, `(table.fill 0 (i32.const 0) (ref.null func) (table.size 0))`) + `(table 8192 funcref)`,
		"refused growth":    repeat(20, `(drop (table.grow 0 (ref.null func) (i32.const -1)))`) + `(table 1 funcref)`,
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, wazero.NewRuntimeConfig())
			h.call(t, h.startMetered(t, testtool.Wat(t, "(module "+fields+")")), "run")
			if h.ticks < 15 || h.ticks > 100 {
				t.Errorf("%d ticks, want about 20", h.ticks)
			}
		})
	}
}

// randomProgram returns a module whose export run folds the path that it takes into a number.
// It ends because a branch is taken only while a budget lasts.
func randomProgram(seed uint64, depth int) string {
	random := rand.New(rand.NewPCG(seed, 0))
	var code func(labels, depth int) string
	code = func(labels, depth int) (out string) {
		for range 1 + random.IntN(4) {
			inner := func() string { return code(labels+1, depth-1) }
			out += fmt.Sprintf("(call $mix (i32.const %d))", random.Int32())
			switch choice := random.IntN(9); {
			case choice == 0:
				out += fmt.Sprintf("(br_if %d (call $choose (i32.const 3)))", random.IntN(labels))
			case choice == 1:
				out += fmt.Sprintf("(block (br_table 0 %d %d (call $choose (i32.const 3))))", 1+random.IntN(labels), random.IntN(labels+1))
			case choice == 2:
				out += fmt.Sprintf("(if (call $choose (i32.const 2)) (then (br %d) (loop (br 0))))", random.IntN(labels+1))
			case choice == 3 || depth == 0:
				out += "(memory.fill (i32.const 0) (global.get $sum) (call $choose (i32.const 999))) (call $mix (i32.load (i32.const 400)))"
			case choice == 4:
				out += "(block " + inner() + ")"
			case choice == 5:
				out += "(if (call $choose (i32.const 2)) (then " + inner() + ") (else " + inner() + "))"
			case choice == 6:
				out += "(call $mix (i32.const 1)) (i32.const 5) (loop (param i32) (result i32) (i32.add (i32.const 3)) (br_if 0 (call $choose (i32.const 9)))) (call $mix)"
			default:
				out += "(loop " + inner() + "(br_if 0 (call $choose (i32.const 4))))"
			}
		}
		return out
	}
	return `(module (memory 1) (global $sum (mut i32) (i32.const 1)) (global $budget (mut i32) (i32.const 200000))
		(func $mix (param i32) (global.set $sum (i32.mul (i32.rotl (i32.xor (global.get $sum) (local.get 0)) (i32.const 13)) (i32.const 16777619))))
		(func $choose (param i32) (result i32)
			(call $mix (global.get $budget))
			(global.set $budget (i32.sub (global.get $budget) (i32.const 1)))
			(select (i32.rem_u (global.get $sum) (local.get 0)) (i32.const 0) (i32.gt_s (global.get $budget) (i32.const 0))))
		(func $random ` + code(1, depth) + `)
		(func (export "run") (result i32) (loop (call $random) (br_if 0 (call $choose (i32.const -1)))) (global.get $sum)))`
}

func TestRandomProgramsBehaveTheSame(t *testing.T) {
	h := newHost(t, wazero.NewRuntimeConfig())
	for seed := range uint64(60) {
		wasm := testtool.Wat(t, randomProgram(seed, 5))
		h.ticks = 0
		before, after := h.call(t, h.start(t, wasm), "run"), h.call(t, h.startMetered(t, wasm), "run")
		if before != after || h.ticks == 0 {
			t.Errorf("seed %d: %d before the pass, and %d after it, with %d ticks", seed, before, after, h.ticks)
		}
	}
}
