package processor

import (
	"cmp"
	"runtime"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/internal/spare"
)

const (
	maxLanes  = 4
	laneBytes = 128 << 10 // the least that is worth a lane of its own
	// laneRest is how long a stretch keeps to one lane after another could not start, or a batch could not go on.
	laneRest = time.Minute
)

// A stretch is neighbours among a source's own interceptors that are all stateless, or all not. A stateless one shares
// a large batch out among lanes: copies of itself, each with instances of its own.
type stretch struct {
	lanes       []chain // the first is always there
	stateless   bool
	used        time.Time // the lanes after the first
	narrowUntil time.Time
}

func (p *Processor) addOwn(s *stage) {
	if n := len(p.own); n == 0 || p.own[n-1].stateless != s.Plugin.Stateless {
		p.own = append(p.own, &stretch{lanes: []chain{nil}, stateless: s.Plugin.Stateless})
	}
	first := &p.own[len(p.own)-1].lanes[0]
	*first = append(*first, s)
}

// runOwn returns what the source's interceptors make of a batch, in order.
func (p *Processor) runOwn(r *Result, batch *abi.Batch) (parts []*abi.Batch, err error) {
	parts = []*abi.Batch{batch}
	for _, s := range p.own {
		inputs := parts
		parts = nil
		for _, input := range inputs {
			if parts, err = s.run(r, parts, input); err != nil {
				return nil, err
			}
		}
	}
	return parts, nil
}

// run appends its outputs to parts.
func (s *stretch) run(r *Result, parts []*abi.Batch, input *abi.Batch) ([]*abi.Batch, error) {
	lanes := s.lanesFor(input)
	if len(lanes) == 1 {
		output, err := lanes[0].run(r, input)
		return append(parts, output), err
	}
	results, outputs, errs := make([]*Result, len(lanes)), make([]*abi.Batch, len(lanes)), make([]error, len(lanes))
	runLane := func(i int) {
		results[i] = newResult(r.ctx, 0)
		slice := input.Slice(i*input.Len()/len(lanes), (i+1)*input.Len()/len(lanes))
		share := results[i].own(abi.CompactInto(spare.Get(len(input.Data)/len(lanes)), slice))
		outputs[i], errs[i] = lanes[i].run(results[i], share)
	}
	var others sync.WaitGroup
	for i := 1; i < len(lanes); i++ {
		others.Go(func() { runLane(i) })
	}
	runLane(0)
	others.Wait()
	for _, result := range results {
		r.absorb(result)
	}
	err := cmp.Or(errs...)
	if err != nil { // else a lane that works would keep clearing the problem that another reports
		s.narrowUntil = time.Now().Add(laneRest)
	}
	return append(parts, outputs...), err
}

// lanesFor starts more lanes as they are needed. One that cannot start, for want of memory say, is done without.
func (s *stretch) lanesFor(input *abi.Batch) []chain {
	wanted := min(weight(input)/laneBytes, input.Len(), runtime.GOMAXPROCS(0), maxLanes)
	if !s.stateless || wanted < 2 || time.Now().Before(s.narrowUntil) {
		return s.lanes[:1]
	}
	for s.used = time.Now(); len(s.lanes) < wanted; {
		var lane chain
		for _, first := range s.lanes[0] {
			lane = append(lane, first.processor.newStage(first.Component, first.Account, nil, first.protected))
		}
		if err := lane.start(); err != nil {
			lane[0].Log(zap.WarnLevel, "cannot start another instance, so the interceptor uses fewer cores", zap.Error(err))
			lane.close()
			s.narrowUntil = time.Now().Add(laneRest)
			return s.lanes
		}
		s.lanes = append(s.lanes, lane)
	}
	return s.lanes[:wanted]
}

func (s *stretch) sweep(idle time.Duration) {
	if time.Since(s.used) > idle {
		s.closeFrom(1)
	}
}

func (s *stretch) close() { s.closeFrom(0) }

func (s *stretch) closeFrom(first int) {
	for _, lane := range s.lanes[first:] {
		lane.close()
	}
	s.lanes = s.lanes[:1]
}
