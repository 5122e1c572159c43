package meter

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/flumewasm/flumewasm/internal/testtool"
)

func section(id byte, content string) string { return string(appendSized([]byte{id}, content)) }

func number(n uint32) string { return string(appendU32(nil, n)) }

// withBody returns a module of one function, which takes and returns nothing, and one global.
func withBody(locals, code string) string {
	return header + section(sectionType, "\x01\x60\x00\x00") + section(sectionFunction, "\x01\x00") +
		section(sectionMemory, "\x01\x00\x01") + section(sectionGlobal, "\x01\x7f\x01\x41\x00\x0b") +
		section(sectionCode, "\x01"+string(appendSized(nil, locals+code+"\x0b")))
}

func withCode(code string) string { return withBody("\x00", code) }

var huge = number(1<<32 - 1)

var refusals = map[string]struct{ module, want string }{
	"empty":                {"", "empty"},
	"text":                 {"(module)", "wat2wasm"},
	"native":               {"\x7fELF\x02\x01\x01\x00", "native program"},
	"web page":             {"<html>", `not a Wasm module: it begins with "<html>"`},
	"component":            {magic + "\x0d\x00\x01\x00", "component-model"},
	"version":              {magic + "\x02\x00\x00\x00", "version 1"},
	"half a header":        {magic, "truncated"},
	"long section":         {header + "\x01" + huge, "truncated"},
	"repeated section":     {header + section(sectionType, "\x00") + section(sectionType, "\x00"), "repeated"},
	"struct type":          {header + section(sectionType, "\x01\x5f\x00"), "WasmGC"},
	"typed reference":      {header + section(sectionType, "\x01\x60\x01\x63\x00\x00"), "WasmGC"},
	"tag":                  {header + section(sectionTag, "\x00"), "exception handling"},
	"shared memory":        {header + section(sectionMemory, "\x01\x03\x01\x01"), "threads"},
	"64-bit memory":        {header + section(sectionMemory, "\x01\x04\x01"), "64-bit"},
	"two memories":         {header + section(sectionMemory, "\x02\x00\x01\x00\x01"), "2 memories"},
	"huge memory":          {header + section(sectionMemory, "\x01\x00"+huge), "pages of memory"},
	"huge table":           {header + section(sectionTable, "\x01\x70\x00"+huge), "table entries"},
	"imported memory":      {header + section(sectionImport, "\x01\x03env\x06memory\x02\x00\x01"), `"env.memory" is not a function`},
	"types":                {header + section(sectionType, huge), "claims 4294967295 types"},
	"parameters":           {header + section(sectionType, "\x01\x60"+huge), "claims 4294967295 parameters"},
	"imports":              {header + section(sectionImport, huge), "claims 4294967295 imports"},
	"functions":            {header + section(sectionFunction, huge), "claims 4294967295 functions"},
	"elements":             {header + section(sectionElement, "\x01\x01\x00"+huge), "claims 4294967295 elements"},
	"data count":           {header + section(sectionDataCount, huge), "data segments"},
	"data":                 {header + section(sectionData, "\x01\x01"+huge), "past the end"},
	"locals":               {withBody("\x01"+huge+"\x7f", ""), "locals in one function"},
	"branch targets":       {withCode("\x41\x00\x0e" + huge), "targets in one branch"},
	"nesting":              {withCode(strings.Repeat("\x02\x40", maxNesting)), "levels of nesting"},
	"function size":        {withCode(strings.Repeat("\x01", maxFunctionSize)), "bytes in one function"},
	"loops":                {withCode(strings.Repeat("\x03\x40\x0b", maxFunctionLoops+1)), "loops in one function"},
	"costly to compile":    {withCode("\x41\x00" + strings.Repeat("\x28\x00\x00", 200_000) + "\x1a"), "too complex"},
	"tail call":            {withCode("\x12\x00"), "tail calls"},
	"atomic":               {withCode("\xfe\x03\x00"), "threads"},
	"try":                  {withCode("\x06\x40\x0b"), "exception handling"},
	"relaxed SIMD":         {withCode("\xfd\x80\x02"), "relaxed SIMD"},
	"padded SIMD":          {withCode("\xfd\x8c\x00"), "padded"},
	"unknown opcode":       {withCode("\xff"), "unknown opcode 0xff"},
	"code after the end":   {withCode("\x0b\x01"), "left over"},
	"setting the fuel":     {withCode("\x41\x00\x24\x01"), "global 1 does not exist"},
	"exporting the fuel":   {header + section(sectionExport, "\x01\x01f\x03\x00"), "global 0 does not exist"},
	"the spare local":      {withCode("\x41\x00\x21\x00"), "local 0 does not exist"},
	"a label of the pass":  {withCode("\x03\x40\x0c\x02\x0b"), "label 2 does not exist"},
	"else of the pass":     {withCode("\x03\x40\x05\x0b"), "else without if"},
	"type of the tick":     {withCode("\x02\x01\x0b"), "type 1 does not exist"},
	"calling past the end": {withCode("\x10" + huge), "function 4294967295 does not exist"},
	"importing the tick":   {header + section(sectionImport, "\x01\x0f"+TickModule+"\x04tick\x00\x00"), "reserved"},
	"exporting the start":  {header + section(sectionExport, "\x01\x0f"+StartExport+"\x00\x00"), "reserved"},
}

func TestRefusals(t *testing.T) {
	for name, test := range refusals {
		t.Run(name, func(t *testing.T) {
			wasm := []byte(test.module)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Rewrite(wasm)
			runtime.ReadMemStats(&after)
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got error %v, want %q", err, test.want)
			}
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > uint64(1<<20+200*len(wasm)) {
				t.Errorf("allocated %d bytes for a module of %d", allocated, len(wasm))
			}
		})
	}
}

func everySection(t testing.TB) []byte {
	t.Helper()
	source, err := os.ReadFile(filepath.Join("testdata", "sections.wat"))
	if err != nil {
		t.Fatal(err)
	}
	return testtool.Wat(t, string(source), "--debug-names")
}

func TestEveryCutIsReportedAsTruncated(t *testing.T) {
	wasm := everySection(t)
	whole := 0
	for size := 1; size < len(wasm); size++ {
		if _, err := Rewrite(wasm[:size]); err == nil {
			whole++
		} else if !strings.Contains(err.Error(), "truncated") {
			t.Errorf("cut to %d bytes: %v", size, err)
		}
	}
	// A cut before the functions are declared, or before the names, leaves a valid module.
	if whole != 4 {
		t.Errorf("%d cuts were accepted, want 4", whole)
	}
}

func TestMovedFunctionsAreFoundEverywhere(t *testing.T) {
	wasm := everySection(t)
	original := bytes.Clone(wasm)
	module, err := Rewrite(wasm)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(wasm, original) {
		t.Error("the input was changed")
	}
	if !module.HasStart || module.InitialMemory != 2*pageSize || len(module.Imports) != 1 || len(module.Exports) != 2 {
		t.Errorf("got %+v", module)
	}
	h := newHost(t, wazero.NewRuntimeConfig())
	guest := h.start(t, module.Wasm)
	h.call(t, guest, StartExport)
	if got := h.call(t, guest, "digits"); got != 123456789 {
		t.Errorf("got %d", got)
	}
	if _, err := guest.ExportedFunction("fail").Call(t.Context()); err == nil || !strings.Contains(err.Error(), ".culprit()") {
		t.Errorf("the trace does not name the function: %v", err)
	}
}

func TestDamagedNamesAreDropped(t *testing.T) {
	module, err := Rewrite([]byte(withCode("") + section(sectionCustom, "\x04name"+section(1, huge))))
	if err != nil || bytes.Contains(module.Wasm, []byte("name")) {
		t.Errorf("got %v, %v", module, err)
	}
}

// FuzzRewrite checks that the pass never panics, and that what was valid stays so.
func FuzzRewrite(f *testing.F) {
	for _, test := range refusals {
		if len(test.module) < 1000 {
			f.Add([]byte(test.module))
		}
	}
	f.Add(everySection(f))
	for seed := range uint64(4) {
		f.Add(testtool.Wat(f, randomProgram(seed, 2)))
	}
	f.Fuzz(func(t *testing.T, wasm []byte) {
		module, err := Rewrite(slices.Clip(wasm))
		if err != nil {
			return
		}
		// Custom sections are kept from wazero, which allocates by the counts in them.
		if validate(withoutCustomSections(wasm)) == nil {
			if err := validate(module.Wasm); err != nil {
				t.Fatalf("the pass made a valid module invalid: %v", err)
			}
		}
	})
}

func withoutCustomSections(wasm []byte) []byte {
	out := []byte(header)
	for r := (reader{data: wasm, at: len(header)}); r.left() > 0; {
		start, id := r.at, r.byte()
		if r.sized(); id != sectionCustom {
			out = append(out, r.since(start)...)
		}
	}
	return out
}

func validate(wasm []byte) error {
	ctx := context.Background()
	r := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter())
	defer r.Close(ctx)
	_, err := r.CompileModule(ctx, wasm)
	return err
}
