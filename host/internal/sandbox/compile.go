package sandbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/flumewasm/flumewasm/host/internal/meter"
)

const compileTimeout = 2 * time.Minute

var errCompileTimeout = fmt.Errorf("the module took over %v to compile: make it smaller, or split its largest functions", compileTimeout)

// A program is what all Modules of the same bytes share.
type program struct {
	sum    [sha256.Size]byte
	users  int // guarded by Engine.mu
	cancel context.CancelCauseFunc

	ready chan struct{} // closed once the fields below are set
	info  *meter.Module
	code  *code
	err   error
}

// code has a runtime to itself, so that closing it leaves nothing behind, and so that its
// compiled form has a cache folder to itself.
type code struct {
	runtime  wazero.Runtime
	cache    wazero.CompilationCache
	compiled wazero.CompiledModule
}

func (e *Engine) startBuild(sum [sha256.Size]byte, wasm []byte) *program {
	ctx, cancel := context.WithCancelCause(context.Background())
	p := &program{sum: sum, cancel: cancel, ready: make(chan struct{})}
	go func() {
		defer close(p.ready)
		if p.info, p.err = meter.Rewrite(wasm); p.err != nil {
			return
		}
		if p.err = e.checkImports(p.info.Imports); p.err != nil {
			return
		}
		p.code, p.err = e.compileInTime(ctx, sum, *p.info)
		p.info.Wasm = nil
	}()
	return p
}

func (p *program) discard() {
	p.cancel(errEngineClosed) // if the engine is open, nobody is waiting
	<-p.ready
	p.code.close()
}

// compileInTime returns as soon as time is up, though wazero stops only between two functions.
func (e *Engine) compileInTime(ctx context.Context, sum [sha256.Size]byte, module meter.Module) (*code, error) {
	select {
	case e.compilers <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, compileTimeout, errCompileTimeout)
	defer cancel()
	type result struct {
		code *code
		err  error
	}
	done := make(chan result)
	go func() {
		defer func() { <-e.compilers }()
		key := fmt.Sprintf("%x-%08x", sum, crc32.Checksum(module.Wasm, castagnoli))
		c, err := e.cache.through(key, func(dir string) (*code, error) { return e.compile(ctx, &module, dir) })
		select {
		case done <- result{c, err}:
		case <-ctx.Done():
			c.close()
		}
	}()
	select {
	case r := <-done:
		return r.code, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// compile makes machine code, or loads it from cacheDir, and links it to the host.
func (e *Engine) compile(ctx context.Context, module *meter.Module, cacheDir string) (_ *code, err error) {
	c := &code{}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the module is not valid Wasm (%v): build it again", cause)
		}
		if err != nil {
			c.close()
		}
	}()
	config := wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2).WithDebugInfoEnabled(false)
	if cacheDir != "" {
		if c.cache, err = wazero.NewCompilationCacheWithDir(cacheDir); err != nil {
			return nil, err
		}
		config = config.WithCompilationCache(c.cache)
	}
	c.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	// With a single worker, wazero never looks at the context.
	ctx = experimental.WithCompilationWorkers(ctx, min(max(2, runtime.GOMAXPROCS(0)), 8))
	if c.compiled, err = c.runtime.CompileModule(ctx, module.Wasm); err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if isFileError(err) {
			return nil, err
		}
		return nil, errors.New("the module is not valid Wasm (" + printable(err.Error()) + "): build it again")
	}
	if err := e.link(ctx, c.runtime, module.Imports); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *code) close() {
	if c == nil {
		return
	}
	if c.runtime != nil {
		c.runtime.Close(context.Background())
	}
	if c.cache != nil {
		c.cache.Close(context.Background())
	}
}
