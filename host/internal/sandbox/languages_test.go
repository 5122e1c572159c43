package sandbox

import (
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/flumewasm/flumewasm/internal/testtool/toolchain"
)

func buildRust(t testing.TB) []byte {
	toolchain.Need(t, "rust")
	return build(t, nil, "rustc", "--edition=2021", "--target=wasm32-unknown-unknown", "--crate-type=cdylib",
		"-Copt-level=3", "-Ctarget-feature=+simd128,+bulk-memory", "-o", "$OUT", "testdata/guest.rs")
}

func buildC(t testing.TB) []byte {
	return build(t, nil, "zig", "cc", "--target=wasm32-wasi", "-mexec-model=reactor", "-O2", "-msimd128", "-mbulk-memory",
		"-o", "$OUT", "testdata/guest.c")
}

func buildZig(t testing.TB) []byte {
	return build(t, nil, "zig", "build-exe", "-target", "wasm32-freestanding", "-mcpu=generic+simd128+bulk_memory",
		"-fno-entry", "-rdynamic", "-OReleaseSmall", "-femit-bin=$OUT", "testdata/guest.zig")
}

func buildAssemblyScript(t testing.TB) []byte {
	return build(t, nil, "asc", "testdata/guest.ts", "--enable", "simd", "--use", "abort=", "-o", "$OUT")
}

// untouched runs a module on plain wazero, without the pass.
func untouched(t testing.TB, config wazero.RuntimeConfig, wasm []byte) api.Module {
	t.Helper()
	runtime := wazero.NewRuntimeWithConfig(t.Context(), config)
	t.Cleanup(func() { runtime.Close(t.Context()) })
	wasi_snapshot_preview1.MustInstantiate(t.Context(), runtime)
	module, err := runtime.InstantiateWithConfig(t.Context(), wasm, wazero.NewModuleConfig().WithStartFunctions("_initialize"))
	if err != nil {
		t.Fatal(err)
	}
	return module
}

// checkSameBehaviour compares the export run before and after the pass. The largest seed takes many ticks.
func checkSameBehaviour(t *testing.T, wasm []byte, m *Module) {
	t.Helper()
	before := untouched(t, wazero.NewRuntimeConfigInterpreter(), wasm).ExportedFunction("run")
	after := instantiate(t, m, Options{})
	distinct := map[int32]bool{}
	seeds := []uint64{1, 7, 100, 1000}
	for _, seed := range seeds {
		want, err := before.Call(t.Context(), seed)
		if err != nil {
			t.Fatal(err)
		}
		got := call(t, after, "run", seed)
		if got != int32(want[0]) {
			t.Errorf("run(%d) = %d after the pass, and %d before", seed, got, int32(want[0]))
		}
		distinct[got] = true
	}
	if len(distinct) != len(seeds) {
		t.Errorf("the results do not depend on the seed: %v", distinct)
	}
}

func TestSameBehaviourInEachLanguage(t *testing.T) {
	t.Parallel()
	for name, build := range map[string]func(testing.TB) []byte{
		"Rust": buildRust, "C": buildC, "Zig": buildZig, "AssemblyScript": buildAssemblyScript,
	} {
		t.Run(name, func(t *testing.T) {
			wasm := build(t)
			checkSameBehaviour(t, wasm, compile(t, newEngine(t, Config{}), wasm))
		})
	}
}
