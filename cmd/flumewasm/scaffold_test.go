package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/flumewasm/flumewasm/internal/agenttest"
	"github.com/flumewasm/flumewasm/internal/testtool/toolchain"
)

var sdkLanguages = []string{"go", "rust", "c", "zig", "assemblyscript"}

// scaffoldCache is the compilation cache that agenttest gives the command.
func scaffoldCache() string {
	return "FLUMEWASM_CACHE_DIR=" + filepath.Join(filepath.Dir(agenttest.Binary()), "cache")
}

func scaffoldMake(t *testing.T, dir, target string) string {
	t.Helper()
	return toolchain.Make(t, dir, target, "FLUMEWASM="+shellquote.Join(agenttest.Binary()), scaffoldCache())
}

func TestScaffoldsBuildAndPassTheirTests(t *testing.T) {
	t.Parallel()
	printed := map[string][]string{
		"source":      {"1", "2", "3", "4", "5"},
		"interceptor": {`{"headers":{"level":"ERROR"},"body":"ERROR the disk is full"}`, `{"headers":{"level":"INFO"},"body":"INFO all is well"}`},
		"selector":    {"alerts: ERROR the disk is full", "rest: INFO all is well"},
		"sink":        {"log: ERROR the disk is full", "log: INFO all is well"},
	}
	for _, language := range sdkLanguages {
		for kind, want := range printed {
			t.Run(language+"/"+kind, func(t *testing.T) {
				t.Parallel()
				toolchain.Need(t, language)
				f := agenttest.New(t, "")
				f.Run("plugin", "new", "--lang", language, "--kind", kind, "my plugins/my-first_1").Succeeds()
				dir := f.Path("my plugins/my-first_1")
				agenttest.Contains(t, scaffoldMake(t, dir, "test"), kind+` "my-first_1"`)
				lines := strings.Split(strings.TrimSpace(scaffoldMake(t, dir, "run")), "\n")
				agenttest.SameLines(t, slices.Sorted(slices.Values(lines)), want)
				if kind == "source" && scaffoldMake(t, dir, "run") != "" {
					t.Error("a second run repeats events")
				}
				if kind == "interceptor" {
					module := filepath.Join(dir, "my-first_1.wasm")
					agenttest.Contains(t, f.Run("plugin", "describe", "--format=json", module).Succeeds().Output(), `"stateless": true`)
					scaffoldFindsWords(t, f, module)
				}
			})
		}
	}
}

// The SDKs scan 8 to 64 bytes at a time, so the space takes every place around those bounds, or is in the next event.
func scaffoldFindsWords(t *testing.T, f *agenttest.Folder, module string) {
	var input strings.Builder
	var want []string
	for length := 1; length <= 150; length++ {
		word := strings.Repeat("w", length)
		for _, body := range []string{word + " ", word + strings.Repeat(" more", 14), word + strings.Repeat(" more", 3), word, " " + word} {
			input.WriteString(body + "\n")
			first, _, _ := strings.Cut(body, " ")
			want = append(want, fmt.Sprintf(`{"headers":{"word":%q},"body":%q}`, first, body))
		}
	}
	agenttest.SameLines(t, sdkOutput(sdkPipe(f, input.String(), "plugin", "run", module).Succeeds()), want)
}

func TestScaffoldRefusals(t *testing.T) {
	t.Parallel()
	f := agenttest.New(t, "")
	f.Write("taken/main.go", "mine")
	f.Run("plugin", "new", "--lang", "java", "a").Fails(`no SDK for "java"`, "go, rust, c, zig, assemblyscript")
	f.Run("plugin", "new", "--kind", "filter", "a").Fails(`"filter" is no kind`, "interceptor")
	f.Run("plugin", "new", "My$(Plugin)").Fails("cannot name a plugin", "lower-case")
	f.Run("plugin", "new", "taken").Fails("taken already has files")
	f.Run("plugin", "new", "agent.hcl/a").Fails("not a directory")
	if entries, _ := os.ReadDir(f.Dir); len(entries) != 2 || f.Read("taken/main.go") != "mine" {
		t.Errorf("a refusal wrote files: %v", entries)
	}

	f.Mkdir("empty")
	f.Run("plugin", "new", "--lang", "Rust", "--kind", "SINK", "empty/").Succeeds()
	agenttest.Contains(t, f.Read("empty/src/lib.rs"), `NAME: &str = "empty"`, "impl Sink")
}

func TestScaffoldInCTakesCPlusPlus(t *testing.T) {
	t.Parallel()
	toolchain.Need(t, "c")
	f := agenttest.New(t, "")
	f.Run("plugin", "new", "--lang", "c", "probe").Succeeds()
	f.Copy("testdata/sdk/cpp/plugin.cpp", "probe/plugin.cpp")
	if err := os.Remove(f.Path("probe/plugin.c")); err != nil {
		t.Fatal(err)
	}
	toolchain.Make(t, f.Path("probe"))
	p := sdkPipe(f, "hello\n", "plugin", "run", "probe/probe.wasm")
	agenttest.Contains(t, p.Succeeds().Output(), `{"headers":{"language":"c++"},"body":"hello"}`)
}
