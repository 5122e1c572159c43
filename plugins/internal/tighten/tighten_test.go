package tighten

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	wasi "github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
	"pgregory.net/rapid"

	"github.com/flumewasm/flumewasm/plugins/internal/sources"
)

func link(t *testing.T, flags string) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "exercise.wasm")
	if err := sources.Go("build", "-trimpath", "-ldflags="+flags, "-o", path, "./testdata/exercise").Run(); err != nil {
		t.Fatal(err)
	}
	wasm, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return wasm
}

func output(t *testing.T, wasm []byte) []string {
	t.Helper()
	ctx := experimental.WithCompilationWorkers(t.Context(), 2)
	runtime := wazero.NewRuntime(ctx)
	defer runtime.Close(ctx)
	wasi.MustInstantiate(ctx, runtime)
	var out strings.Builder
	if _, err := runtime.InstantiateWithConfig(ctx, wasm, wazero.NewModuleConfig().WithStdout(&out).WithStderr(&out)); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	return strings.Split(out.String(), "\n")
}

func TestAProgramBehavesAsBefore(t *testing.T) {
	linked := link(t, "-w")
	result, err := Module(linked)
	if err != nil {
		t.Fatal(err)
	}
	if result.Tightened < result.Functions*9/10 {
		t.Errorf("only %d of %d functions have a known shape: has Go's compiler changed?", result.Tightened, result.Functions)
	}
	want := output(t, linked)
	if diff := cmp.Diff(want, output(t, result.Wasm)); diff != "" || len(want) < 7 {
		t.Fatalf("%d lines; -before +after:\n%s", len(want), diff)
	}
}

func TestAModuleWithoutNamesIsRefused(t *testing.T) {
	if _, err := Module(link(t, "-s -w")); err == nil || !strings.Contains(err.Error(), "-s") {
		t.Fatalf("got %v", err)
	}
}

func TestSignedNumbersSurviveEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.Int64().Draw(t, "number")
		if r := (reader{appendSigned(nil, want)}); r.signed() != want || len(r.rest) > 0 {
			t.Fatalf("%d came back as another", want)
		}
	})
}
