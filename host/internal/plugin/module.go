// Package plugin is the host's side of the ABI: it loads modules, makes instances and answers their calls.
// It trusts nothing that a guest says. What a transaction does is up to the Port that an instance is given.
package plugin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tetratelabs/wazero/api"
	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/sandbox"
	"github.com/flumewasm/flumewasm/host/internal/stats"
)

// Runtime loads the modules of one agent. It is safe for concurrent use.
type Runtime struct {
	engine *sandbox.Engine

	mu      sync.Mutex
	modules map[[sha256.Size]byte]*Module
}

// NewRuntime supplies config.Imports itself.
func NewRuntime(config sandbox.Config) (*Runtime, error) {
	config.Imports = imports()
	engine, err := sandbox.NewEngine(config)
	return &Runtime{engine: engine, modules: map[[sha256.Size]byte]*Module{}}, err
}

// Close frees every module. Their instances must be closed first.
func (r *Runtime) Close() error { return r.engine.Close() }

// Module is a compiled module that keeps the ABI.
type Module struct {
	Plugins []abi.Plugin
	SHA256  [sha256.Size]byte

	runtime  *Runtime
	compiled *sandbox.Module
	load     sync.Once
	err      error
	users    int // under the runtime's lock
}

// Load compiles a module and asks what it holds, once however many users it has. Each must Release it.
func (r *Runtime) Load(ctx context.Context, wasm []byte) (*Module, error) {
	compiled, err := r.engine.Compile(ctx, wasm)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	m := r.modules[compiled.SHA256()]
	if m == nil {
		m = &Module{SHA256: compiled.SHA256(), runtime: r, compiled: compiled}
		r.modules[m.SHA256] = m
	} else {
		compiled.Close() // m has the same code
	}
	m.users++
	r.mu.Unlock()
	m.load.Do(func() { m.err = m.inspect() })
	if m.err != nil {
		m.Release()
		return nil, m.err
	}
	return m, nil
}

// Retain adds a user.
func (m *Module) Retain() {
	m.runtime.mu.Lock()
	defer m.runtime.mu.Unlock()
	m.users++
}

// Release frees the module when its last user has gone.
func (m *Module) Release() {
	m.runtime.mu.Lock()
	defer m.runtime.mu.Unlock()
	if m.users--; m.users == 0 {
		delete(m.runtime.modules, m.SHA256)
		m.compiled.Close()
	}
}

// Find returns one of the module's plugins, or nil.
func (m *Module) Find(kind abi.Kind, name string) *abi.Plugin {
	if i := slices.IndexFunc(m.Plugins, func(p abi.Plugin) bool { return p.Kind == kind && p.Name == name }); i >= 0 {
		return &m.Plugins[i]
	}
	return nil
}

func (m *Module) exports(name string) bool {
	_, _, ok := m.compiled.Export(name)
	return ok
}

func (m *Module) inspect() error {
	if err := m.checkVersion(); err != nil {
		return err
	}
	if err := m.checkExports(); err != nil {
		return err
	}
	answer, err := m.describe()
	if err != nil {
		return fmt.Errorf("%s: %w", abi.ExportDescribe, err)
	}
	if m.Plugins, err = parseDescription(answer); err != nil {
		return fmt.Errorf("%s: %.1000s", abi.ExportDescribe, Printable(err.Error()))
	}
	return nil
}

func (m *Module) checkVersion() error {
	if m.exports(abi.ExportVersion) {
		return nil
	}
	for _, name := range m.compiled.ExportNames() {
		if version, ok := strings.CutPrefix(name, "flumewasm_abi_"); ok {
			return fmt.Errorf("the module is built for ABI version %.20q, and this agent speaks v1 (the export %s): "+
				"upgrade the agent or rebuild the module", version, abi.ExportVersion)
		}
	}
	return fmt.Errorf("the module is no flumewasm plugin: it does not export %s. Build it with one of the SDKs "+
		"(in Go, with -buildmode=c-shared)", abi.ExportVersion)
}

func (m *Module) checkExports() (err error) {
	for _, export := range []struct {
		name     string
		params   int
		required bool
	}{
		{abi.ExportDescribe, 0, true}, {abi.ExportConfigure, 1, true}, {abi.ExportProcess, 1, true},
		{abi.ExportStart, 0, false}, {abi.ExportSettle, 1, false}, {abi.ExportStop, 0, false},
	} {
		params, results, ok := m.compiled.Export(export.name)
		switch {
		case !ok && export.required:
			err = errors.Join(err, fmt.Errorf("the module does not export the function %s", export.name))
		case ok && (!slices.Equal(params, i32s(export.params)) || !slices.Equal(results, i32s(1))):
			err = errors.Join(err, fmt.Errorf("the export %s must have the type (%s) -> i32", export.name, strings.Repeat("i32", export.params)))
		}
	}
	return err
}

func i32s(n int) []api.ValueType { return slices.Repeat([]api.ValueType{api.ValueTypeI32}, n) }

func (m *Module) describe() ([]byte, error) {
	spec := &Spec{Module: m, Plugin: &abi.Plugin{}, Limits: describeLimits}
	spec.Account = NewAccount(zap.NewNop(), new(stats.Component), NewAllowance(describeLimits))
	in, err := spec.instantiate(nil)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	in.answerRoom = describeLimits.Output
	_, err = in.call(abi.ExportDescribe)
	return in.answer, err
}
