// Package toolchain builds plugins for tests.
package toolchain

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/flumewasm/flumewasm/internal/testtool"
)

var programs = map[string][]string{
	"go": {"go"}, "rust": {"cargo", "rustc"}, "c": {"clang"}, "zig": {"zig"}, "assemblyscript": {"asc"}, "wat": {"wat2wasm"},
}

// Need skips the test, or fails it in CI, unless plugins in a language can be built.
func Need(t testing.TB, language string) {
	t.Helper()
	for _, program := range append([]string{"make"}, programs[language]...) {
		testtool.Need(t, program)
	}
	// These two compilers are often installed without their parts for Wasm.
	switch language {
	case "rust":
		dir, _ := exec.Command("rustc", "--print", "target-libdir", "--target", "wasm32-unknown-unknown").Output()
		if _, err := os.Stat(strings.TrimSpace(string(dir))); err != nil {
			testtool.Unavailable(t, "Rust's target wasm32-unknown-unknown is not installed")
		}
	case "c":
		link := exec.Command("clang", "--target=wasm32-wasi", "-mexec-model=reactor", "-o", t.TempDir()+"/empty.wasm", "-xc", os.DevNull)
		if output, err := link.CombinedOutput(); err != nil {
			testtool.Unavailable(t, "clang cannot link for wasm32-wasi: "+string(output))
		}
	}
}

// Make runs make in dir with no network, and returns its standard output.
func Make(t testing.TB, dir string, args ...string) string {
	t.Helper()
	var log strings.Builder
	cmd := exec.Command("make", append([]string{"--silent", "--no-print-directory"}, args...)...)
	cmd.Dir, cmd.Stderr = dir, &log
	// Node.js otherwise spends two thirds of a build on optimizing the compiler itself.
	cmd.Env = append(os.Environ(), "GOPROXY=off", "CARGO_NET_OFFLINE=true", "ASC_FLAGS=-- --no-wasm-tier-up --no-wasm-dynamic-tiering")
	output, err := cmd.Output()
	if err != nil || strings.Contains(strings.ToLower(log.String()), "warning") {
		t.Fatalf("make %s in %s: %v\n%s%s", strings.Join(args, " "), dir, err, output, &log)
	}
	return string(output)
}
