package processor

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/config"
	"github.com/flumewasm/flumewasm/host/internal/plugin"
	"github.com/flumewasm/flumewasm/host/internal/sandbox"
	"github.com/flumewasm/flumewasm/host/internal/stats"
)

// stage supervises one interceptor or selector.
type stage struct {
	*config.Component
	*plugin.Account
	processor *Processor
	tenant    *tenant            // nil for the source's own
	owners    []*stats.Component // its own counts, then its tenant's and its source's
	protected []string

	instance     *plugin.Instance
	died         bool
	awaitsSettle bool
	streak       int // of events that it has failed on

	routes  []abi.Route // of a selector
	indexes []int
}

func (p *Processor) newStage(c *config.Component, account *plugin.Account, t *tenant, protected []string) *stage {
	s := &stage{Component: c, Account: account, processor: p, tenant: t, protected: protected}
	s.owners = append([]*stats.Component{account.Stats}, p.owners(t)...)
	return s
}

func (p *Processor) owners(t *tenant) []*stats.Component {
	if t == nil {
		return []*stats.Component{p.account.Stats}
	}
	return []*stats.Component{t.account.Stats, p.account.Stats}
}

func (s *stage) start() error {
	if s.instance != nil {
		return nil
	}
	instance, err := s.Spec(s.Account, nil).New(nil)
	if err != nil {
		return err
	}
	if err := instance.Start(); err != nil {
		instance.Close()
		return err
	}
	if s.instance = instance; s.died {
		s.Stats.Update(func(counts *stats.Snapshot) { counts.Restarts++ })
	}
	s.died = false
	return nil
}

// attempt makes one call, on a fresh instance if the last one died.
func (s *stage) attempt(batch *abi.Batch, call func(*abi.Batch) error) error {
	if !s.awaitsSettle {
		s.awaitsSettle = true
		s.processor.noteSeen(s)
	}
	for {
		err := s.start()
		if err == nil {
			err = call(batch)
		}
		if plugin.Dead(err) {
			s.discard()
		} else if err != nil {
			s.settle(false) // it will see these events again
		}
		if !errors.Is(err, sandbox.ErrAgentMemory) || !s.processor.evictSome(s.tenant) {
			return err
		}
	}
}

// rest keeps the source's own plugins within their share of CPU. A tenant is refused instead.
func (s *stage) rest(r *Result) {
	if debt := s.Overdrawn(); debt > 0 && s.tenant == nil {
		select {
		case <-time.After(debt):
		case <-r.ctx.Done():
		}
	}
}

func (s *stage) settle(committed bool) {
	if s.instance == nil {
		return
	}
	// Its state is now unknown, and a fresh one cannot drop an event as a repeat.
	if err := s.instance.Settle(committed); err != nil {
		s.Log(zap.ErrorLevel, "the plugin failed to settle a batch, and will start afresh", zap.Error(err))
		s.discard()
	}
}

func (s *stage) discard() {
	if s.instance != nil {
		s.instance.Close()
		s.instance, s.died = nil, true
	}
}

func (s *stage) close() {
	if s.instance == nil {
		return
	}
	if err := s.instance.Stop(); err != nil {
		s.Log(zap.WarnLevel, "the plugin failed to stop", zap.Error(err))
	}
	s.instance.Close()
	s.instance = nil
}
