package abi

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// These tests hold docs/abi.md to this package. The host's tests do the same for the imports and its own limits.

func specification(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile("../docs/abi.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func fenced(t *testing.T, label string) string {
	t.Helper()
	_, rest, found := strings.Cut(specification(t), "```"+label+"\n")
	if !found {
		t.Fatalf("the page has no block %q", label)
	}
	block, _, _ := strings.Cut(rest, "```")
	return block
}

// exampleBytes reads the hex at the start of each line; what follows three spaces is a comment.
func exampleBytes(t *testing.T, name string) (all []byte) {
	t.Helper()
	for line := range strings.Lines(fenced(t, "bytes "+name)) {
		digits, _, _ := strings.Cut(strings.TrimSpace(line), "   ")
		decoded, err := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
		if err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		all = append(all, decoded...)
	}
	return all
}

func wantOnPage(t *testing.T, texts ...string) {
	t.Helper()
	page := specification(t)
	for _, text := range texts {
		if !strings.Contains(page, text) {
			t.Errorf("the page lacks %q", text)
		}
	}
}

func TestSpecifiedBytes(t *testing.T) {
	batch := &Batch{Position: 7}
	batch.Add([]byte("hi"))
	batch.Add([]byte("yo!"))
	batch.AddHeader([]byte("k"), []byte("v"))
	batch.AddCommon([]byte("host"), []byte("a"))
	route, err := binary.Append(nil, binary.LittleEndian, Route{Required: 1<<0 | 1<<2, Optional: 1 << 1})
	if err != nil {
		t.Fatal(err)
	}
	examples := map[string][]byte{
		"pairs": Pairs{}.AddString("mode", "all").AddInt("n", -5),
		"batch": append(batch.AppendTable(nil), batch.Data...),
		"route": route,
		"options": Pairs{}.AddString("words", "a").AddString("words", "b").AddInt("ttl", 1e9).
			Add("tags", Pairs{}.AddString("x", "y")).Add("rule", Pairs{}.AddBool("on", true)),
	}
	for name, want := range examples {
		if got := exampleBytes(t, name); !bytes.Equal(got, want) {
			t.Errorf("example %s is\n% x\nwant\n% x", name, got, want)
		}
	}
	if n := strings.Count(specification(t), "```bytes"); n != len(examples) {
		t.Errorf("the page has %d examples, and %d are checked", n, len(examples))
	}
	size, err := batch.Check(BatchBytes)
	if err != nil {
		t.Fatal(err)
	}
	wantOnPage(t, fmt.Sprintf("counts as %d bytes", size))
}

func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

func TestSpecifiedNumbers(t *testing.T) {
	for s := Failed; s >= -Status(len(statusText)); s-- {
		wantOnPage(t, fmt.Sprintf("| %d | %v |", s, s))
	}
	wantOnPage(t,
		fmt.Sprintf("| %d | again |", ProcessAgain), fmt.Sprintf("| %d | idle |", ProcessIdle), fmt.Sprintf("| %d | done |", ProcessDone),
		fmt.Sprintf("%d (debug), %d (info), %d (warn) or %d (error)", LevelDebug, LevelInfo, LevelWarn, LevelError),
		"channels of a source | "+grouped(MaxChannels)+" |",
		"hidden ones included | "+grouped(MaxGuestHeaders)+" |",
		"from the host | "+grouped(MaxHeaders)+" |",
		"cannot be empty | "+grouped(MaxCursorKey)+" |",
		"cursor's value | "+grouped(MaxCursorValue)+" |",
		"values together | "+grouped(MaxCursorBytes)+" |",
		"nears "+grouped(BatchBytes)+" bytes",
	)
	page := specification(t)
	for after, size := range map[string]int{"u64 position": TablePrefixSize, "u32 origin }": EventSize, "value span }": HeaderSize} {
		if !regexp.MustCompile(fmt.Sprintf("%s +%d bytes", after, size)).MatchString(page) {
			t.Errorf("the row that ends in %q should have %d bytes", after, size)
		}
	}
}

func TestSpecifiedNames(t *testing.T) {
	names := map[string]bool{}
	for _, file := range []string{"abi.go", "schema.go"} {
		tree, err := parser.ParseFile(token.NewFileSet(), file, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(tree) {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING && literal.Value != `""` {
				// A constant, or the tag of a member of the description.
				name, _, _ := strings.Cut(strings.Trim(strings.TrimPrefix(literal.Value, "`json:"), "\"`"), ",")
				names[name] = true
				wantOnPage(t, "`"+name+"`")
			}
		}
	}
	for _, match := range regexp.MustCompile("`((?:flumewasm_|@)\\w+)`").FindAllStringSubmatch(specification(t), -1) {
		if !names[match[1]] {
			t.Errorf("the page names %s, which the ABI lacks", match[1])
		}
	}
}

func TestSpecifiedDescription(t *testing.T) {
	decoder := json.NewDecoder(strings.NewReader(fenced(t, "json")))
	decoder.DisallowUnknownFields()
	var got Description
	if err := decoder.Decode(&got); err != nil {
		t.Fatal(err)
	}
	want := []Option{
		{Name: "words", Type: TypeString, Shape: List, Required: true, Help: "What to hide."},
		{Name: "ttl", Type: TypeDuration, Default: "1s", Max: "1h"},
		{Name: "tags", Type: TypeString, Shape: Map},
		{Name: "rule", Type: TypeBlock, Options: []Option{{Name: "on", Type: TypeBool}}},
	}
	if !reflect.DeepEqual(got.Plugins, []Plugin{{Kind: Interceptor, Name: "mask", Help: "Hides words.", Options: want}}) {
		t.Errorf("got %+v", got)
	}
}
