package processor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/events"
	"github.com/flumewasm/flumewasm/host/internal/plugin"
	"github.com/flumewasm/flumewasm/host/internal/stats"
)

// tenantChain is one source's instances of a tenant's interceptors.
type tenantChain struct {
	chain
	used time.Time
}

// share is the events of one tenant in a batch.
type share struct {
	tenant  *tenant // nil for every unknown one
	indexes []int
}

func (p *Processor) runTenants(r *Result, from plugin.Client, batch *abi.Batch) (*abi.Batch, error) {
	name, assigned := p.Tenant, p.Tenant != "" || p.TenantFromClient
	if p.TenantFromClient {
		name = from.Name
	}
	if assigned {
		// A sender that has to wait asks again and again, so find out before any work is done.
		if t := p.env.Tenants.get(name); t != nil && !t.DropOverflow && t.barred() == "" {
			if why := t.lacks(batch.Len()); why != "" {
				return nil, t.refuse(r, batch, why)
			}
		}
		value := []byte(name)
		batch = events.Replace(batch, []string{p.TenantHeader}, func(int, string) ([]byte, bool) { return value, name != "" })
	}
	whole := []*abi.Batch{batch}
	if err := p.runOwn(r, whole); err != nil {
		return nil, err
	}
	batch = whole[0]
	shares := p.split(batch)
	r.refusable = len(shares) == 1 && (assigned || from.Connected)
	var parts []*abi.Batch
	total := 0
	for _, share := range shares {
		part, err := p.runTenant(r, share.tenant, r.pick(batch, share.indexes))
		if err != nil {
			return nil, err
		}
		if parts, total = append(parts, part), total+weight(part); total > p.maxBytes+weight(batch) {
			return nil, &abi.Error{Status: abi.TooLarge, Message: fmt.Sprintf("the tenants made more than the source's output limit of %d bytes of one put", p.maxBytes)}
		}
	}
	return p.afterTenants.run(r, events.Join(parts))
}

// split keeps each tenant's events in order.
func (p *Processor) split(batch *abi.Batch) (shares []*share) {
	byTenant := map[*tenant]*share{}
	var last *share
	var lastName []byte
	for i := range batch.Len() {
		if name, _ := batch.Header(i, p.TenantHeader); last == nil || string(name) != string(lastName) {
			t := p.env.Tenants.get(string(name))
			if byTenant[t] == nil {
				byTenant[t] = &share{tenant: t}
				shares = append(shares, byTenant[t])
			}
			last, lastName = byTenant[t], name
		}
		last.indexes = append(last.indexes, i)
	}
	return shares
}

func (p *Processor) runTenant(r *Result, t *tenant, batch *abi.Batch) (*abi.Batch, error) {
	if t == nil {
		p.account.Log(zap.WarnLevel, "events of an unknown tenant go to the dead-letter channel", zap.Int("events", batch.Len()))
		p.divert(r, nil, batch, "unknown tenant")
		return &abi.Batch{}, nil
	}
	in := stats.Flow{In: int64(batch.Len()), BytesIn: events.BodyBytes(batch)}
	batch, err := p.admit(r, t, batch)
	if err != nil {
		return nil, err
	}
	if r.count(t.account.Stats, in); batch.Len() == 0 {
		return batch, nil
	}
	output, err := p.chainOf(t).run(r, batch)
	if err != nil {
		return nil, err
	}
	t.worked()
	added := max(0, output.Len()-batch.Len())
	t.quota.Spend(float64(added))
	r.Inflated = r.Inflated || added > 0 || weight(output) > 2*weight(batch)
	r.Passed = append(r.Passed, Passed{t.account.Stats.ID, output})
	r.count(t.account.Stats, stats.Flow{Out: int64(output.Len()), BytesOut: events.BodyBytes(output)})
	return output, nil
}

// admit returns the events that the tenant's interceptors may see now, and deals with the rest.
func (p *Processor) admit(r *Result, t *tenant, batch *abi.Batch) (*abi.Batch, error) {
	if why := t.barred(); why != "" {
		p.divert(r, t, batch, why)
		return &abi.Batch{}, nil
	}
	why, admitted := t.lacks(batch.Len()), 0
	switch refusable := r.refusable && !t.DropOverflow; {
	case refusable && why == "" && t.quota.TakeAll(batch.Len()):
		return batch, nil
	case refusable:
		return nil, t.refuse(r, batch, cmp.Or(why, overQuota))
	case why != overShare:
		why, admitted = overQuota, t.quota.TakeUpTo(batch.Len())
	}
	if admitted == batch.Len() {
		return batch, nil
	}
	excess := batch.Slice(admitted, batch.Len())
	t.account.Log(zap.WarnLevel, why, zap.Int("events", excess.Len()), zap.Bool("dropped", t.DropOverflow))
	if t.DropOverflow {
		r.countAll(p.owners(t), stats.Flow{Dropped: int64(excess.Len())})
	} else {
		p.divert(r, t, excess, why)
	}
	return abi.Compact(batch.Slice(0, admitted)), nil
}

const (
	overQuota = "the tenant is over its quota"
	overShare = "the tenant is over its share of CPU"
)

// lacks returns why the tenant cannot take n events now, or "".
func (t *tenant) lacks(n int) string {
	switch {
	case t.account.Overdrawn() > 0:
		return overShare
	case t.quota.Spend(0) < min(float64(n), t.Burst):
		return overQuota
	}
	return ""
}

func (t *tenant) refuse(r *Result, batch *abi.Batch, why string) error {
	r.count(t.account.Stats, stats.Flow{In: int64(batch.Len())})
	r.Refuse()
	return &abi.Error{Status: abi.Throttled, Message: why}
}

func (p *Processor) divert(r *Result, t *tenant, batch *abi.Batch, reason string) {
	owners := p.owners(t)
	p.deadLetter(r, t, owners, events.Letters(batch, owners[0].ID, func(int) string { return reason }))
}

func (p *Processor) deadLetter(r *Result, t *tenant, owners []*stats.Component, batch *abi.Batch) {
	letters := &Letters{Channel: p.DeadLetter, Batch: batch, owners: owners}
	if t != nil {
		letters.Channel = t.DeadLetter
	}
	if t != nil && t.DropOverflow {
		letters.WhenFull = Drop
	} else if r.refusable {
		letters.WhenFull = Refuse
	}
	r.Letters = append(r.Letters, letters)
}

func (p *Processor) chainOf(t *tenant) chain {
	c := p.tenants[t]
	if c == nil {
		c = &tenantChain{}
		protected := slices.Concat(p.Protected, t.Protected, []string{p.TenantHeader})
		for i, component := range t.Interceptors {
			c.chain = append(c.chain, p.newStage(component, t.accounts[i], t, protected))
		}
		p.tenants[t] = c
	}
	c.used = time.Now()
	return c.chain
}

// Sweep drops the instances of tenants that were replaced, and those of tenants and lanes that have had no event for idle.
func (p *Processor) Sweep(idle time.Duration) {
	for _, s := range p.own {
		s.sweep(idle)
	}
	for t, c := range p.tenants {
		if time.Since(c.used) > idle || p.env.Tenants.get(t.Name) != t {
			p.evict(t)
		}
	}
}

// evictSome frees memory by dropping the least used tenants' instances, and reports whether there were any.
func (p *Processor) evictSome(except *tenant) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	others := slices.DeleteFunc(slices.Collect(maps.Keys(p.tenants)), func(t *tenant) bool { return t == except })
	slices.SortFunc(others, func(a, b *tenant) int { return p.tenants[a].used.Compare(p.tenants[b].used) })
	for _, t := range others[:(len(others)+3)/4] {
		p.evict(t)
	}
	return len(others) > 0
}

func (p *Processor) evict(t *tenant) {
	p.tenants[t].close()
	delete(p.tenants, t)
}
