package processor

import (
	"slices"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/events"
	"github.com/flumewasm/flumewasm/host/internal/stats"
)

func (p *Processor) replicate(r *Result, batch *abi.Batch) {
	if p.env.OnRoute != nil {
		p.env.OnRoute(batch, slices.Repeat([]abi.Route{{Required: 1<<p.channels - 1}}, batch.Len()))
	}
	for i := range r.Required {
		r.Required[i] = append(r.Required[i], batch)
	}
	r.Passed = append(r.Passed, Passed{p.account.Stats.ID, batch})
	r.count(p.account.Stats, stats.Flow{Out: int64(batch.Len()), BytesOut: events.BodyBytes(batch)})
}

func (s *stage) route(r *Result, batch *abi.Batch) error {
	r.count(s.Stats, stats.Flow{In: int64(batch.Len()), BytesIn: events.BodyBytes(batch)})
	return (&search{stage: s, result: r, call: func(part *abi.Batch) (err error) {
		if s.routes, err = s.instance.Select(s.routes[:0], part, s.processor.channels); err == nil {
			s.distribute(r, part)
		}
		return err
	}}).run(batch)
}

func (s *stage) distribute(r *Result, batch *abi.Batch) {
	p := s.processor
	if p.env.OnRoute != nil {
		p.env.OnRoute(batch, s.routes)
	}
	where := func(holds func(abi.Route) bool) *abi.Batch {
		s.indexes = s.indexes[:0]
		for i, route := range s.routes {
			if holds(route) {
				s.indexes = append(s.indexes, i)
			}
		}
		if len(s.indexes) == 0 {
			return nil
		}
		return r.pick(batch, s.indexes)
	}
	var used abi.Route
	for _, route := range s.routes {
		used.Required, used.Optional = used.Required|route.Required, used.Optional|route.Optional&^route.Required
	}
	for i := range p.channels {
		bit := uint64(1) << i
		if used.Required&bit != 0 {
			r.Required[i] = append(r.Required[i], where(func(route abi.Route) bool { return route.Required&bit != 0 }))
		}
		if used.Optional&bit != 0 {
			r.Optional[i] = append(r.Optional[i], where(func(route abi.Route) bool { return route.Optional&^route.Required&bit != 0 }))
		}
	}
	out := stats.Flow{Out: int64(batch.Len()), BytesOut: events.BodyBytes(batch)}
	if lost := where(func(route abi.Route) bool { return route == abi.Route{} }); lost != nil {
		out.Out, out.BytesOut = out.Out-int64(lost.Len()), out.BytesOut-events.BodyBytes(lost)
		s.unrouted(r, lost)
		batch = where(func(route abi.Route) bool { return route != abi.Route{} })
	}
	if batch != nil {
		r.Passed = append(r.Passed, Passed{p.account.Stats.ID, batch})
	}
	r.countAll(s.owners, out)
}

func (s *stage) unrouted(r *Result, lost *abi.Batch) {
	const reason = "the selector chose no channel"
	if s.DeadLetter != "" {
		letters := events.Letters(lost, s.ID, func(int) string { return reason })
		r.Letters = append(r.Letters, &Letters{Channel: s.DeadLetter, Batch: letters, owners: s.owners})
		return
	}
	s.Log(zap.WarnLevel, reason+" for some events, which are dropped; give it a default, or set dead_letter", zap.Int("events", lost.Len()))
	r.countAll(s.owners, stats.Flow{Dropped: int64(lost.Len())})
}
