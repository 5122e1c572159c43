package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/events"
	"github.com/flumewasm/flumewasm/host/internal/plugin"
	"github.com/flumewasm/flumewasm/host/internal/processor"
)

// putTransaction is a source's transaction. Its puts go through the processor once; its commit then works
// through the channels, and can resume at a full one.
type putTransaction struct {
	patience
	source *Source

	puts    []put // not yet processed
	events  int
	changes map[string][]byte
	results []*processor.Result
	owned   []*abi.Batch // of the puts

	staged  bool
	pending deliveries
}

type put struct {
	from  plugin.Client
	batch *abi.Batch
}

var errSourceTakes = plugin.Violation("a transaction is all puts or all takes, and a source's is all puts")

func (t *putTransaction) Take(int, time.Duration) (*abi.Batch, error) { return nil, errSourceTakes }

func (t *putTransaction) Reject(int, string) error {
	return plugin.Violation("only an interceptor or a sink can reject an event")
}

var errCommitBegun = plugin.Violation("the transaction's commit has begun: commit again or roll back")

func (t *putTransaction) SetCursor(key string, value []byte) error {
	if t.staged {
		return errCommitBegun
	}
	if t.changes == nil {
		t.changes = map[string][]byte{}
	}
	t.changes[key] = value
	return nil
}

func (t *putTransaction) PieceBytes() int {
	t.source.mu.Lock()
	defer t.source.mu.Unlock()
	return t.source.processor.PieceBytes()
}

func (t *putTransaction) Put(from plugin.Client, pieces []*abi.Batch) error {
	s, count := t.source, 0
	for _, piece := range pieces {
		count += piece.Len()
	}
	switch total := t.events + count; {
	case t.staged:
		return errCommitBegun
	case total > s.batchSize:
		return &abi.Error{Status: abi.TooLarge, Message: fmt.Sprintf("%d events in one transaction, and the batch size is %d", total, s.batchSize)}
	}
	t.countAttempt(count, t.events == 0)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.processor.HasTenants() {
		for _, piece := range pieces {
			t.puts = append(t.puts, put{from, piece})
		}
		t.owned, t.events = append(t.owned, pieces...), t.events+count
		return nil
	}
	batch := events.Join(pieces)
	result, err := t.process(from, batch)
	if err == nil {
		err = t.offerRefusable(result)
	}
	if errors.As(err, new(processor.Stuck)) && t.fatal == nil {
		return &abi.Error{Status: abi.Throttled, Message: err.Error()}
	} else if err == nil {
		t.results, t.owned, t.events = append(t.results, result), append(t.owned, batch), t.events+count
	}
	return err
}

// offerRefusable commits one tenant's dead letters now, while that tenant alone can be refused for a full channel.
func (t *putTransaction) offerRefusable(result *processor.Result) error {
	for _, letters := range result.Letters {
		if letters.WhenFull != processor.Refuse {
			continue
		}
		c := t.env.Channel(letters.Channel)
		err := offer(c, letters.Batch)
		if err == nil {
			continue
		}
		t.source.forget()
		if errors.Is(err, abi.TooLarge) {
			return err
		}
		if result.Refuse(); t.env.Once && !c.HasSink() {
			t.fatal = fmt.Errorf("%w, and no sink is emptying it", err)
			return errors.New(t.fatal.Error())
		}
		return &abi.Error{Status: abi.Throttled, Message: "no room for the tenant's dead letters: " + err.Error()}
	}
	return nil
}

// process needs the source's lock.
func (t *putTransaction) process(from plugin.Client, pieces ...*abi.Batch) (*processor.Result, error) {
	s := t.source
	if time.Now().Before(s.retryAt) {
		return nil, s.cause
	}
	if s.unsettled != t {
		s.forget()
	}
	s.unsettled = t
	result, err := s.processor.Process(t.deadline, from, pieces...)
	if err == nil {
		s.retry.reset()
		return result, nil
	}
	if s.forget(); !errors.As(err, new(processor.Stuck)) {
		return nil, err
	}
	pause := s.retry.next()
	s.retryAt, s.cause = time.Now().Add(pause), err
	t.account.Log(zap.ErrorLevel, "the source's events cannot go on", zap.Error(err), zap.Duration("retry_in", pause))
	if t.env.Once && s.retry.failures >= failuresUnderOnce {
		t.fatal = s.cause
	}
	return nil, s.cause
}

// forget tells the interceptors that what they have seen may come again. At worst a repeat then goes unnoticed.
func (s *Source) forget() {
	s.processor.Settle(false)
	s.unsettled = nil
}

func (t *putTransaction) processPuts() (retryAt time.Time, err error) {
	s := t.source
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(t.puts) > 0 {
		n, pieces := 1, []*abi.Batch{t.puts[0].batch} // if a reload has brought tenants since the puts
		var joined []*abi.Batch
		if !s.processor.HasTenants() {
			n = len(t.puts)
			pieces, joined = t.pieces()
		}
		result, err := t.process(t.puts[0].from, pieces...)
		if err == nil {
			err = t.offerRefusable(result)
		}
		if err != nil {
			return s.retryAt, err
		}
		t.results, t.owned, t.puts = append(t.results, result), append(t.owned, joined...), t.puts[n:]
	}
	return time.Time{}, nil
}

// pieces joins small puts, so that many requests cost the interceptors one call. joined is those that are new batches.
func (t *putTransaction) pieces() (pieces, joined []*abi.Batch) {
	room := cmp.Or(t.source.processor.PieceBytes(), abi.BatchBytes)
	for puts := t.puts; len(puts) > 0; {
		var parts []*abi.Batch
		for size := 0; len(puts) > 0 && (parts == nil || size+len(puts[0].batch.Data) <= room); puts = puts[1:] {
			parts, size = append(parts, puts[0].batch), size+len(puts[0].batch.Data)
		}
		if pieces = append(pieces, events.Join(parts)); len(parts) > 1 {
			joined = append(joined, pieces[len(pieces)-1])
		}
	}
	return pieces, joined
}
