// Package processor is Flume's channel processor, less the channels: it runs a source's events through its
// interceptors, their tenant's and its selector, and says where each must go.
package processor

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/config"
	"github.com/flumewasm/flumewasm/host/internal/events"
	"github.com/flumewasm/flumewasm/host/internal/plugin"
	"github.com/flumewasm/flumewasm/host/internal/stats"
)

// Env is what the processors of one agent share.
type Env struct {
	Logger  *zap.Logger
	Stats   *stats.Registry
	Tenants *Tenants
	// OnRoute, if set, sees the events that leave the selector, before any commit. It must not keep routes.
	// It is called from several goroutines if Process is given several pieces.
	OnRoute func(batch *abi.Batch, routes []abi.Route)
}

// Processor is for one goroutine at a time.
type Processor struct {
	*config.Processing
	env       *Env
	account   *plugin.Account // the source's
	channels  int
	batchSize int
	maxBytes  int

	own          []*stretch
	afterTenants chain // the selector, which without tenants is the last of own
	tenants      map[*tenant]*tenantChain

	mu   sync.Mutex // for what lanes share
	seen []*stage   // those that await Settle
}

// New starts the source's interceptors and selector. Tenants' interceptors start on demand.
func New(source *config.Source, account *plugin.Account, env *Env) (*Processor, error) {
	p := &Processor{
		Processing: source.Processing, env: env, account: account, tenants: map[*tenant]*tenantChain{},
		channels: len(source.Channels), batchSize: source.BatchSize, maxBytes: source.Limits.Output,
	}
	protected := p.Protected
	if p.Tenant != "" || p.TenantFromClient {
		protected = append(slices.Clip(protected), p.TenantHeader)
	}
	for _, c := range p.Components() {
		account := plugin.NewAccount(c.Logger(env.Logger), env.Stats.Component(c.Identity), plugin.NewAllowance(c.Limits))
		s := p.newStage(c, account, nil, protected)
		if c == p.Selector && p.HasTenants() {
			p.afterTenants = chain{s}
		} else {
			p.addOwn(s)
		}
		if err := s.start(); err != nil {
			p.Close()
			return nil, fmt.Errorf("%s: %w", c.ID, err)
		}
	}
	return p, nil
}

// HasTenants reports whether each put must be processed by itself, at once, so that it can be refused.
func (p *Processor) HasTenants() bool { return p.TenantHeader != "" }

// Stuck says that an event can neither go on nor be put aside. The same events may be tried again later.
type Stuck string

func (s Stuck) Error() string { return string(s) }

// Process takes compact batches, or only one where there are tenants. They must stay as they are until the result is
// released. An error is Stuck, or wraps abi.Throttled or abi.TooLarge; call Settle(false) after it.
func (p *Processor) Process(ctx context.Context, from plugin.Client, pieces ...*abi.Batch) (_ *Result, err error) {
	r := newResult(ctx, p.channels)
	for _, piece := range pieces {
		r.count(p.account.Stats, stats.Flow{In: int64(piece.Len()), BytesIn: events.BodyBytes(piece)})
	}
	if pieces = slices.Clone(pieces); p.HasTenants() {
		pieces[0], err = p.runTenants(r, from, pieces[0])
	} else {
		err = p.runOwn(r, pieces)
	}
	for _, piece := range pieces {
		if err == nil && piece.Len() > 0 { // there is no selector
			p.replicate(r, piece)
		}
	}
	return r, err
}

func (p *Processor) noteSeen(s *stage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seen = append(p.seen, s)
}

// Settle tells the interceptors whether what they have seen since the last Settle was committed.
func (p *Processor) Settle(committed bool) {
	for _, s := range p.seen {
		s.awaitsSettle = false
		s.settle(committed)
	}
	p.seen = p.seen[:0]
}

// Close stops every instance.
func (p *Processor) Close() {
	for _, s := range p.own {
		s.close()
	}
	p.afterTenants.close()
	for t := range p.tenants {
		p.evict(t)
	}
}
