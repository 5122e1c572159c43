// Package agent assembles a config into running channels, sources and sinks, and starts, reloads and stops them.
package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/flumewasm/flumewasm/host/internal/admin"
	"github.com/flumewasm/flumewasm/host/internal/config"
	"github.com/flumewasm/flumewasm/host/internal/pipeline"
	"github.com/flumewasm/flumewasm/host/internal/plugin"
	"github.com/flumewasm/flumewasm/host/internal/processor"
	"github.com/flumewasm/flumewasm/host/internal/resource"
	"github.com/flumewasm/flumewasm/host/internal/resource/kinds"
	"github.com/flumewasm/flumewasm/host/internal/sandbox"
	"github.com/flumewasm/flumewasm/host/internal/stats"
)

// Options describes an agent.
type Options struct {
	Config    string // a file or folder
	Text      string // the config itself; Config is then only its name, and paths start at the working folder
	Bundle    []byte // the module of built-in plugins
	CacheDir  string // for compiled code; "" for none
	Logger    *zap.Logger
	Stdin     io.Reader
	Stdout    io.Writer
	Once      bool
	Resources config.Severity
}

// Agent is safe for concurrent use.
type Agent struct {
	options   Options
	logger    *zap.Logger
	errors    atomic.Int64 // logged
	resources *resource.Environment
	host      config.Host
	env       pipeline.Env
	layout    atomic.Pointer[layout]
	life      life

	mu        sync.Mutex // held for the whole of a start, reload or stop
	config    *config.Config
	sources   map[string]*pipeline.Source
	sinks     map[string]*pipeline.Sink
	groups    map[string]*pipeline.Group
	lastFiles []string // of the last reload, even if it failed
	admin     *admin.Server
	sweeper   *time.Timer
	started   time.Time
	finished  bool
}

// Load checks a config as far as that can be done without starting anything. The agent must be stopped in the end.
func Load(ctx context.Context, options Options) (*Agent, error) {
	a := &Agent{options: options, sources: map[string]*pipeline.Source{}, sinks: map[string]*pipeline.Sink{}, groups: map[string]*pipeline.Group{}}
	a.logger = options.Logger.WithOptions(zap.Hooks(func(entry zapcore.Entry) error {
		if entry.Level >= zap.ErrorLevel {
			a.errors.Add(1)
		}
		return nil
	}))
	a.resources = &resource.Environment{Stdin: options.Stdin, Stdout: options.Stdout}
	draft, err := a.read()
	if err != nil {
		return nil, err
	}
	if err := a.loadBuiltIns(ctx, draft.Agent()); err != nil {
		return nil, err
	}
	a.options.Bundle = nil
	if a.config, err = draft.Load(ctx, a.host); err != nil {
		_ = a.host.Runtime.Close() // the config's mistakes matter more
		return nil, err
	}
	a.env.Env = processor.Env{Logger: a.logger, Stats: new(stats.Registry), Tenants: new(processor.Tenants)}
	a.env.Once, a.env.CursorDir = options.Once, a.config.Agent.CursorDir()
	a.layout.Store(layOut(a.config))
	return a, nil
}

func (a *Agent) read() (_ *config.Draft, err error) {
	if a.options.Text != "" {
		if a.resources.Dir, err = os.Getwd(); err != nil {
			return nil, err
		}
		return config.ReadText(a.options.Config, a.options.Text, a.resources)
	}
	if a.resources.Dir, err = config.Dir(a.options.Config); err != nil {
		return nil, err
	}
	return config.Read(a.options.Config, a.resources)
}

func (a *Agent) loadBuiltIns(ctx context.Context, settings config.Agent) (err error) {
	if dir := a.options.CacheDir; dir != "" {
		a.resources.Protect(dir)
	}
	a.host = config.Host{Kinds: kinds.All(a.resources), Facts: facts(a.options.Once), Logger: a.logger, Resources: a.options.Resources}
	a.host.Runtime, err = plugin.NewRuntime(sandbox.Config{
		CacheDir: a.options.CacheDir, MaxMemory: settings.MaxPluginMemory, MaxCalls: settings.MaxConcurrentCalls, Logger: a.logger,
		ReservedMemory: settings.MaxPluginMemory / 8, // so that tenants cannot starve the built-in sources and sinks
	})
	if err != nil {
		return err
	}
	if a.host.BuiltIn, err = a.host.Runtime.Load(ctx, a.options.Bundle); err != nil {
		return errors.Join(fmt.Errorf("the built-in plugins: %w", err), a.host.Runtime.Close())
	}
	return nil
}

// Config returns the config in force. It must not be used during a reload.
func (a *Agent) Config() *config.Config {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.config
}

// Channel returns an open channel, or nil.
func (a *Agent) Channel(name string) *pipeline.Channel { return a.env.Channel(name) }

// Logger returns the agent's logger.
func (a *Agent) Logger() *zap.Logger { return a.logger }
