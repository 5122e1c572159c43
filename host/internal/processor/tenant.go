package processor

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/host/internal/bucket"
	"github.com/flumewasm/flumewasm/host/internal/config"
	"github.com/flumewasm/flumewasm/host/internal/plugin"
	"github.com/flumewasm/flumewasm/host/internal/stats"
)

const (
	failuresBeforeQuarantine = 5 // events in a row
	firstQuarantine          = 10 * time.Second
	longestQuarantine        = 10 * time.Minute
)

// Tenants is an agent's tenants. It is safe for concurrent use, and the zero value has none.
type Tenants struct {
	byName atomic.Pointer[map[string]*tenant]
}

// Set replaces the tenants. One whose declaration is the same pointer keeps its instances, quota and standing.
// Sweep every processor before closing the declarations that are gone.
func (ts *Tenants) Set(declared []*config.Tenant, logger *zap.Logger, registry *stats.Registry) {
	byName := make(map[string]*tenant, len(declared))
	for _, d := range declared {
		if t := ts.get(d.Name); t != nil && t.Tenant == d {
			byName[d.Name] = t
		} else {
			byName[d.Name] = newTenant(d, logger, registry)
		}
	}
	ts.byName.Store(&byName)
}

func (ts *Tenants) get(name string) *tenant {
	if byName := ts.byName.Load(); byName != nil {
		return (*byName)[name]
	}
	return nil
}

// tenant is what all sources share of one. The methods about its standing do nothing on a nil one.
type tenant struct {
	*config.Tenant
	account  *plugin.Account
	accounts []*plugin.Account // of its interceptors
	quota    *bucket.Bucket

	mu     sync.Mutex
	until  time.Time // of its quarantine
	term   time.Duration
	reason string
}

func newTenant(d *config.Tenant, logger *zap.Logger, registry *stats.Registry) *tenant {
	allowance := plugin.NewAllowance(d.Limits)
	counts := registry.Component(d.Identity())
	t := &tenant{Tenant: d, account: plugin.NewAccount(logger.With(zap.String("component", d.ID())), counts, allowance)}
	for _, c := range d.Interceptors {
		t.accounts = append(t.accounts, plugin.NewAccount(c.Logger(logger), registry.Component(c.Identity), allowance))
	}
	if d.EventsPerSecond > 0 {
		t.quota = bucket.New(d.EventsPerSecond, d.Burst)
	}
	if counts.SetProblem(nil); d.Broken != nil {
		t.reason = "the tenant is quarantined, as its file has a mistake: " + d.Broken.Lines()[0]
		counts.SetProblem(errors.New(t.reason))
		t.account.Logger.Error("the tenant is quarantined until its file is mended", zap.String("mistakes", strings.Join(d.Broken.Lines(), " | ")))
	}
	return t
}

// barred returns why the tenant is quarantined, or "".
func (t *tenant) barred() string {
	if t == nil {
		return ""
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Broken != nil || time.Now().Before(t.until) {
		return t.reason
	}
	return ""
}

// worked ends a probation, though a quarantine soon after is still longer than the last.
func (t *tenant) worked() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.reason != "" && time.Now().After(t.until) {
		t.reason = ""
		t.account.Stats.SetProblem(nil)
		t.account.Logger.Info("the tenant is out of quarantine")
	}
}

// failed is told that an interceptor has now failed on so many events in a row. On probation, one is enough.
func (t *tenant) failed(streak int, cause error) {
	if t == nil {
		return
	}
	t.mu.Lock()
	onProbation := t.reason != ""
	t.mu.Unlock()
	if onProbation || streak >= failuresBeforeQuarantine {
		t.quarantine(cause)
	}
}

func (t *tenant) quarantine(cause error) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if now.Before(t.until) {
		return
	}
	if now.Sub(t.until) > longestQuarantine {
		t.term = 0
	}
	t.term = min(max(2*t.term, firstQuarantine), longestQuarantine)
	t.until, t.reason = now.Add(t.term), fmt.Sprintf("the tenant is quarantined, as its interceptors keep failing: %v", cause)
	t.account.Stats.SetProblem(errors.New(t.reason))
	t.account.Logger.Error("the tenant is quarantined: its events go to its dead-letter channel", zap.Duration("for", t.term), zap.Error(cause))
}
