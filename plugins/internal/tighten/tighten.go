// Package tighten rewrites the Wasm that Go's compiler emits into Wasm that wazero runs faster, in less machine code.
//
// Go sends every jump through one br_table, so that a goroutine can be resumed anywhere, and keeps arguments on a
// stack in memory, where wazero checks the bounds of each access. This pass gives functions real loops and branches,
// and lets neighbouring accesses share a check. It relies on the compiler's conventions, so it is only for our own
// build; the agent meters and checks its output like any other module. A function of unknown shape stays as it is.
package tighten

import (
	"encoding/binary"
	"errors"
	"regexp"
)

const (
	headerSize    = 8
	sectionCustom = 0
	sectionCode   = 10
	functionNames = 1 // within the custom section "name"
)

// A role is what a call of some function means for the caller's control flow.
type role int

const (
	returns      role = iota
	panics            // the caller never goes on from there
	growsStack        // the caller starts over
	runsDeferred      // the runtime may enter the caller there, after a recover
)

var roles = map[role]*regexp.Regexp{
	panics:       regexp.MustCompile(`^runtime\.(goPanic\w+|gopanic|sigpanic|throw|panic(divide|shift|wrap|rangestate|dottype[EI]))$`),
	growsStack:   regexp.MustCompile(`^runtime\.morestack(_noctxt)?$`),
	runsDeferred: regexp.MustCompile(`^runtime\.deferreturn$`),
}

// Result is a module without custom sections.
type Result struct {
	Wasm                 []byte
	Functions, Tightened int
}

type section struct {
	id      byte
	content []byte
}

// Module takes the output of go build, with its names: without the linker's -s.
func Module(wasm []byte) (Result, error) {
	var sections []section
	var callees []role
	for r := (reader{wasm[headerSize:]}); len(r.rest) > 0; {
		s := section{r.byte(), r.sized()}
		if custom := (reader{s.content}); s.id != sectionCustom {
			sections = append(sections, s)
		} else if string(custom.sized()) == "name" {
			callees = readRoles(&custom)
		}
	}
	if callees == nil {
		return Result{}, errors.New("the module has no names of functions: link it without -s")
	}
	result := Result{Wasm: wasm[:headerSize:headerSize]}
	for _, s := range sections {
		if s.id == sectionCode {
			s.content = result.code(&reader{s.content}, callees)
		}
		result.Wasm = appendSized(append(result.Wasm, s.id), s.content)
	}
	return result, nil
}

// readRoles returns the role of each function, by its index.
func readRoles(r *reader) (byIndex []role) {
	for len(r.rest) > 0 {
		id, names := r.byte(), reader{r.sized()}
		if id != functionNames {
			continue
		}
		for range names.unsigned() {
			index, name := int(names.unsigned()), names.sized()
			byIndex = append(byIndex, make([]role, index+1-len(byIndex))...)
			for role, pattern := range roles {
				if pattern.Match(name) {
					byIndex[index] = role
				}
			}
		}
	}
	return byIndex
}

func (result *Result) code(r *reader, callees []role) []byte {
	result.Functions = int(r.unsigned())
	out := binary.AppendUvarint(nil, uint64(result.Functions))
	for range result.Functions {
		body := r.sized()
		if tight, ok := rewrite(body, callees); ok {
			body = tight
			result.Tightened++
		}
		out = appendSized(out, body)
	}
	return out
}

func rewrite(body []byte, callees []role) ([]byte, bool) {
	r := reader{body}
	groups, locals := r.unsigned(), int64(1) // the parameter is a local too
	declarations := r.rest
	for range groups {
		locals += r.unsigned()
		r.byte()
	}
	declarations = declarations[:len(declarations)-len(r.rest)]

	f, ok := parse(decode(&r), callees)
	if !ok || !f.findLoops() || !f.fixFrame() {
		return nil, false
	}
	f.resumeLocal, f.firstAddressLocal = locals, locals+1
	items := f.arrange(nil)
	f.shareChecks()

	out := append(binary.AppendUvarint(nil, uint64(groups+1)), declarations...)
	return encode(append(out, 1+addressLocals, typeI32), f.emit(items)), true
}
