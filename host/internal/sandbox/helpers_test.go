package sandbox

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flumewasm/flumewasm/internal/testtool"
)

func newEngine(t testing.TB, config Config) *Engine {
	t.Helper()
	e, err := NewEngine(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		e.Close()
		if left := e.MemoryInUse(); left != 0 {
			t.Errorf("%d bytes of guest memory are in use after Close", left)
		}
	})
	return e
}

func compile(t testing.TB, e *Engine, wasm []byte) *Module {
	t.Helper()
	m, err := e.Compile(t.Context(), wasm)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func wat(t testing.TB, fields string) []byte {
	t.Helper()
	return testtool.Wat(t, "(module "+fields+")", "--debug-names")
}

func instantiate(t testing.TB, m *Module, options Options) *Instance {
	t.Helper()
	in, err := m.Instantiate(options)
	if err != nil {
		t.Fatal(err)
	}
	return in
}

// withHost starts a module whose $host is the given function.
func withHost(t testing.TB, limits Limits, host func(*Instance), fields string) *Instance {
	t.Helper()
	return instantiate(t, compile(t, newEngine(t, Config{Imports: hostImports}), wat(t, importHost+fields)), Options{Limits: limits, Host: host})
}

const importHost = `(import "flumewasm" "host" (func $host))`

var hostImports = []Import{{Name: "host", Func: func(in *Instance, _ []uint64) { in.Host().(func(*Instance))(in) }}}

func call(t testing.TB, in *Instance, export string, args ...uint64) int32 {
	t.Helper()
	result, err := in.Call(export, args...)
	if err != nil {
		t.Fatalf("%s: %v", export, err)
	}
	return result
}

// wantError checks that err wraps sentinel, unless that is nil, and holds each of the texts.
func wantError(t testing.TB, err, sentinel error, texts ...string) {
	t.Helper()
	if err == nil || sentinel != nil && !errors.Is(err, sentinel) {
		t.Fatalf("got error %v, want %v %q", err, sentinel, texts)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("error %q lacks %q", err, text)
		}
	}
}

// privateDir names a folder that does not exist yet, as the mode of TempDir depends on the umask.
func privateDir(t testing.TB) string { return filepath.Join(t.TempDir(), "cache") }
