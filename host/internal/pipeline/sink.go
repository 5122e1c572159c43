package pipeline

import (
	"errors"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/host/internal/config"
	"github.com/flumewasm/flumewasm/host/internal/plugin"
)

// Sink runs a sink.
type Sink struct {
	runner
	channel   *Channel
	batchSize int
	offered   abi.Batch // the guest's copy of the last take, when that was no whole batch
	seat      *Seat     // nil outside a group

	// While the search for a bad event lasts, transactions are smaller.
	suspects int // events that may still hold it
	limit    int
	crashes  int // in a row, on the one event at culprit
	culprit  uint64
	undone   run // what this step took last and did not commit
}

// run is consecutive events of a channel.
type run struct {
	first  uint64
	events int
}

// NewSink opens the cursor. seat is the sink's place in a group, or nil.
func NewSink(env *Env, declared *config.Sink, seat *Seat) (_ *Sink, err error) {
	s := &Sink{channel: env.Channel(declared.Channel), batchSize: declared.BatchSize, limit: declared.BatchSize, seat: seat}
	s.runner = newRunner(env, declared.Component, declared.Backoff, s)
	s.spec = declared.Spec(s.account, abi.Pairs(nil).AddString(abi.KeyChannelID, s.channel.Stats().ID))
	if s.cursor, err = openCursor(env, declared.Component, []*Channel{s.channel}, s.account.Logger); err != nil {
		return nil, err
	}
	s.channel.sinks.Add(1)
	s.seat.setResting(false)
	return s, nil
}

// Wait follows AskToStop, and frees everything.
func (s *Sink) Wait() error { return s.wait() }

// Begin is for the guest.
func (s *Sink) Begin() plugin.Transaction { return s.begin() }

func (s *Sink) begin() *takeTransaction {
	return &takeTransaction{sink: s, patience: patience{runner: &s.runner}, tx: s.channel.Begin()}
}

func (s *Sink) setResting(resting bool) { s.seat.setResting(resting) }
func (s *Sink) hasStandIn() bool        { return s.seat != nil && s.channel.sinks.Load() > 1 }

func (s *Sink) ended() {
	s.seat.setResting(true)
	s.channel.sinks.Add(-1)
}

// crashed halves the next transaction, until the event at fault is alone in one.
// A guest may roll back as it panics, so the transaction need not have been open at the end.
func (s *Sink) crashed() {
	first, events := s.undone.first, s.undone.events
	if events == 0 {
		return
	}
	s.suspects, s.limit, s.narrowing = events, max(1, events/2), events > 1
	if events > 1 || first != s.culprit {
		s.crashes = 0
	}
	if events == 1 {
		s.crashes, s.culprit = s.crashes+1, first
	}
}

// rejectedAt lets the events before a rejected one through, when that one has nowhere to go.
func (s *Sink) rejectedAt(event int) {
	s.suspects, s.limit, s.narrowing = event+1, max(1, event), event > 0
}

func (s *Sink) delivered(events int) {
	s.undone = run{}
	if s.suspects -= events; s.suspects <= 0 {
		s.suspects, s.limit = 0, s.batchSize
	} else {
		s.limit = min(s.limit, s.suspects)
	}
	if events > 0 {
		s.crashes = 0
	}
}

// beforeStep applies on_error to an event that has crashed the guest twice by itself.
func (s *Sink) beforeStep() error {
	if s.undone = (run{}); s.crashes < 2 || s.component.OnError == config.Retry {
		return nil
	}
	t := s.begin()
	defer t.Rollback()
	batch, err := t.tx.Take(s.stopping, channel.Limit{Events: 1})
	if batch == nil || batch.Position != s.culprit { // another sink has had it
		s.crashes = 0
		return err
	}
	s.seat.claim(true)
	t.add(batch)
	t.rejected = map[int]string{0: s.account.Stats.Snapshot().Problem}
	for err = abi.Full; errors.Is(err, abi.Full); {
		err = t.Commit()
	}
	return err
}
