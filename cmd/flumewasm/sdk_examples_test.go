package main_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flumewasm/flumewasm/internal/agenttest"
	"github.com/flumewasm/flumewasm/internal/testtool/toolchain"
)

var sdkExampleLocks sync.Map

// sdkCopyExample builds a folder of examples/plugins where it lies, and copies its module, configs and samples.
func sdkCopyExample(t *testing.T, language string, f *agenttest.Folder, to string) {
	t.Helper()
	toolchain.Need(t, language)
	lock, _ := sdkExampleLocks.LoadOrStore(language, new(sync.Mutex))
	lock.(*sync.Mutex).Lock()
	defer lock.(*sync.Mutex).Unlock()
	toolchain.Make(t, "../../examples/plugins/"+language)
	sdkCopy(t, "../../examples/plugins/"+language, f, to)
}

func sdkCopy(t *testing.T, from string, f *agenttest.Folder, to string) {
	t.Helper()
	for _, pattern := range []string{"*.wasm", "*.hcl", "exports/*.csv"} {
		names, _ := fs.Glob(os.DirFS(from), pattern) // only a bad pattern fails
		for _, name := range names {
			f.Copy(filepath.Join(from, name), filepath.Join(to, name))
		}
	}
}

func sdkExample(t *testing.T, language string) *agenttest.Folder {
	t.Helper()
	f := agenttest.New(t, "")
	sdkCopyExample(t, language, f, ".")
	return f
}

// sdkPipe runs the command with input on standard input.
func sdkPipe(f *agenttest.Folder, input string, args ...string) *agenttest.Process {
	p := f.Spawn(args...)
	_, _ = io.WriteString(p.Stdin, input) // the exit code tells why it stopped reading
	_ = p.Stdin.Close()
	p.Wait()
	return p
}

func sdkOutput(p *agenttest.Process) []string {
	return strings.FieldsFunc(p.Output(), func(r rune) bool { return r == '\n' })
}

func TestExampleFilters(t *testing.T) {
	t.Parallel()
	for language, c := range map[string]struct{ option, input, output string }{
		"go":             {"ipv4_bits = 8", "192.0.2.77 GET /", "192.0.0.0 GET /"},
		"c":              {`keys = ["a"]`, "level=warn", `{"headers":{"level":"warn"},"body":"level=warn"}`},
		"wat":            {`max_size = "0B"`, "a line that is too long", "a line that "},
		"assemblyscript": {"always = [channel.a]", "INFO well\nERROR full", "ticket: ERROR full"},
	} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			f := sdkExample(t, language)
			agenttest.SameLines(t, sdkOutput(sdkPipe(f, c.input, "run", "--once").Succeeds()), []string{c.output})
			check := f.Run("plugin", "check", f.Glob("*.wasm")[0], "--channels", "a", "--options", c.option+"\n"+patientLimits)
			agenttest.Contains(t, check.Succeeds().Output(), "kinds of input")
			if language != "go" { // whose tests are in Go
				f.Run("test").Succeeds()
			}
		})
	}
}

func TestExampleCSVSource(t *testing.T) {
	t.Parallel()
	f := sdkExample(t, "zig")
	expect := func(p *agenttest.Process, want ...sdkEvent) {
		t.Helper()
		if diff := cmp.Diff(want, sdkEvents(t, sdkOutput(p))); diff != "" {
			t.Fatal(diff)
		}
	}
	by := func(user, body string) sdkEvent { return sdkEvent{body, map[string]string{"user": user}} }
	expect(f.Once(), by("ann", "signed in"), by("bob", `renamed "a, b" to c`))

	f.Append("exports/audit.csv", "cy,\"two\nlines\"\n,5\" disk\na,b,c\n")
	expect(f.Once(), by("cy", "two\nlines"), by("", `5" disk`),
		sdkEvent{"a,b,c", map[string]string{"csv_error": "the number of fields differs from that of the first row"}})

	f.Write("exports/excel.csv", "\ufeff\"Message\",user,\r\n\r\nhello,dee,\r\n  \r\n,,\r\n\"\",eve,")
	f.Write("exports/semicolons.csv", "user;message\nann;hello\n")
	f.Write("exports/open.csv", "message\n\""+strings.Repeat("x\n", 600_000))
	f.Write("exports/empty.csv", "")
	expect(f.Run("run", "--once").Fails(`semicolons.csv: the first row, read as UTF-8 with commas, names no column`, "open.csv: byte 8: no row ends"),
		by("dee", "hello"), by("eve", ""))

	var many []sdkEvent
	text := []byte("user,message\n")
	for i := range 5000 {
		many = append(many, by(strconv.Itoa(i), strings.Repeat("m", 300)))
		text = fmt.Appendf(text, "%d,%s\n", i, many[i].Body)
	}
	f.Write("exports/open.csv", "")
	f.Write("exports/semicolons.csv", string(text))
	expect(f.Once(), many...)
}

func TestExampleLokiSink(t *testing.T) {
	t.Parallel()
	f := sdkExample(t, "rust")
	var mu sync.Mutex
	var entries, instants []string
	answers := []int{http.StatusTooManyRequests}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var push struct {
			Streams []struct {
				Stream map[string]string
				Values [][2]string
			}
		}
		body, err := gzip.NewReader(r.Body)
		if err == nil {
			err = json.NewDecoder(body).Decode(&push)
		}
		if err != nil || r.URL.Path != "/loki/api/v1/push" || r.Header.Get("Authorization") != "Bearer open-sesame" {
			t.Errorf("a bad request for %s with %v: %v", r.URL, r.Header, err)
		}
		if len(answers) > 0 {
			http.Error(w, "no, "+r.Header.Get("Authorization"), answers[0])
			answers = answers[1:]
			return
		}
		for _, stream := range push.Streams {
			for _, value := range stream.Values {
				entries, instants = append(entries, fmt.Sprint(stream.Stream, " ", value[1])), append(instants, value[0])
			}
		}
		w.WriteHeader(http.StatusNoContent)
	}))
	defer server.Close()
	f.Write("agent.hcl", strings.NewReplacer(`env("LOKI_URL")`, strconv.Quote(server.URL), `env("LOKI_TOKEN")`, `"open-sesame"`).Replace(f.Read("agent.hcl")))

	agenttest.Contains(t, sdkPipe(f, "\"a\" 200 1\n\"a\" 200 1\n\"b\\\" 500 2\n", "run", "--once").Log(), "Loki answered 429")
	mu.Lock()
	answers = []int{http.StatusBadRequest}
	mu.Unlock()
	// The server echoes the token, and even so the plugin does not learn it.
	agenttest.Contains(t, sdkPipe(f, "too old\n", "run", "--once").Output(), "too old", "Loki answered 400: no, ", "*****")
	server.Close()
	agenttest.SameLines(t, entries, []string{
		`map[job:flumewasm status:200] "a" 200 1`, `map[job:flumewasm status:200] "a" 200 1`, `map[job:flumewasm status:500] "b\" 500 2`,
	})
	if len(instants[0]) != 19 || len(slices.Compact(slices.Clone(instants))) != 3 {
		t.Errorf("the times are not distinct nanoseconds: %q", instants)
	}

	f.Write("agent.hcl", strings.Replace(f.Read("agent.hcl"), `["status"]`, `["a\"b"]`, 1))
	f.Run("validate").Fails("letters, digits and _")
}

func TestExampleInFourLanguages(t *testing.T) {
	t.Parallel()
	f := agenttest.New(t, "")
	for _, language := range []string{"zig", "go", "c", "assemblyscript"} {
		sdkCopyExample(t, language, f, "plugins/"+language)
	}
	sdkCopy(t, "../../examples/four-languages", f, "four")
	alerts := []string{"pay: card declined, twice (client 198.51.100.0)", "pay: gateway is down (client 2001:db8:7::)"}
	agenttest.SameLines(t, sdkOutput(f.Run("run", "--once", "four/agent.hcl").Succeeds()), alerts)
	agenttest.SameLines(t, sdkOutput(f.Run("run", "--once", "four/agent.hcl").Succeeds()), nil)
	agenttest.SameLines(t, f.Lines("four/out/cart.log"), []string{"level=info client=192.0.2.0 msg=added", "level=warn client=203.0.113.0 msg=slow"})
}
