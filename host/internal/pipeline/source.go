package pipeline

import (
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/flumewasm/flumewasm/host/internal/config"
	"github.com/flumewasm/flumewasm/host/internal/plugin"
	"github.com/flumewasm/flumewasm/host/internal/processor"
)

// TenantIdle is how long a tenant's instances outlive its last event.
const TenantIdle = 5 * time.Minute

// Source runs a source and its channel processor.
type Source struct {
	runner
	channels  []*Channel
	batchSize int
	skipping  rate.Sometimes

	mu        sync.Mutex // a reload swaps the processor between two uses
	processor *processor.Processor
	unsettled *putTransaction // whose events the interceptors have seen last
	retry     backoff         // of a processor that cannot go on
	retryAt   time.Time
	cause     error
}

// NewSource starts the interceptors and opens the cursor.
func NewSource(env *Env, declared *config.Source) (_ *Source, err error) {
	s := &Source{batchSize: declared.BatchSize, retry: backoff{Backoff: declared.Backoff}, skipping: rate.Sometimes{Interval: time.Minute}}
	s.runner = newRunner(env, declared.Component, declared.Backoff, s)
	s.spec = declared.Spec(s.account, nil)
	for _, name := range declared.Channels {
		s.channels = append(s.channels, env.Channel(name))
	}
	if s.processor, err = s.NewProcessor(declared); err != nil {
		return nil, err
	}
	if s.cursor, err = openCursor(env, declared.Component, s.channels, s.account.Logger); err != nil {
		s.processor.Close()
		return nil, err
	}
	return s, nil
}

// NewProcessor makes a processor for Swap.
func (s *Source) NewProcessor(declared *config.Source) (*processor.Processor, error) {
	return processor.New(declared, s.account, &s.env.Env)
}

// Swap replaces the processor, and closes the old one. The guest runs on.
func (s *Source) Swap(next *processor.Processor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.processor.Close()
	s.processor, s.unsettled, s.retryAt = next, nil, time.Time{}
}

// Sweep drops the instances of idle and replaced tenants.
func (s *Source) Sweep() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.processor.Sweep(TenantIdle)
}

// Wait follows AskToStop, and frees everything.
func (s *Source) Wait() error {
	err := s.wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.processor.Close()
	return err
}

// Begin is for the guest.
func (s *Source) Begin() plugin.Transaction {
	return &putTransaction{source: s, patience: patience{runner: &s.runner}}
}

func (s *Source) beforeStep() error { return nil }
func (s *Source) crashed()          {}
func (s *Source) setResting(bool)   {}
func (s *Source) hasStandIn() bool  { return false }
func (s *Source) ended()            {}
