package main_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flumewasm/flumewasm/internal/agenttest"
	"github.com/flumewasm/flumewasm/internal/testtool"
)

// sdkExample builds a folder of examples/plugins where it lies, and returns a copy of its config and module.
func sdkExample(t *testing.T, folder, module string) *agenttest.Folder {
	t.Helper()
	dir := filepath.Join("../../examples/plugins", folder)
	if output, err := exec.Command(testtool.Need(t, "make"), "-B", "-C", dir).CombinedOutput(); err != nil {
		t.Fatalf("make: %v\n%s", err, output)
	}
	f := agenttest.New(t, "")
	for _, name := range []string{"agent.hcl", module} {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		f.Write(name, string(content))
	}
	return f
}

// sdkPipe does `run --once` with input on standard input.
func sdkPipe(t *testing.T, f *agenttest.Folder, input string) *agenttest.Process {
	t.Helper()
	p := f.Spawn("run", "--once")
	_, _ = io.Copy(p.Stdin, strings.NewReader(input)) // the exit code tells why it stopped reading
	_ = p.Stdin.Close()
	p.Wait()
	return p
}

func TestExampleInGo(t *testing.T) {
	t.Parallel()
	p := sdkPipe(t, sdkExample(t, "go", "anonymize_ip.wasm"), "192.0.2.77 GET /\nno address\n").Succeeds()
	if want := "192.0.0.0 GET /\nno address\n"; p.Output() != want {
		t.Errorf("got %q, want %q", p.Output(), want)
	}
}
