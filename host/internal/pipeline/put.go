package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/host/internal/events"
	"github.com/flumewasm/flumewasm/host/internal/plugin"
	"github.com/flumewasm/flumewasm/host/internal/processor"
	"github.com/flumewasm/flumewasm/internal/spare"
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

func (t *putTransaction) Put(from plugin.Client, batch *abi.Batch) error {
	s := t.source
	switch total := t.events + batch.Len(); {
	case t.staged:
		return errCommitBegun
	case total > s.batchSize:
		return &abi.Error{Status: abi.TooLarge, Message: fmt.Sprintf("%d events in one transaction, and the batch size is %d", total, s.batchSize)}
	case batch.Len() == 0:
		return nil
	}
	t.countAttempt(batch.Len(), t.events == 0)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.processor.HasTenants() {
		t.puts, t.owned, t.events = append(t.puts, put{from, batch}), append(t.owned, batch), t.events+batch.Len()
		return nil
	}
	size := batch.Len()
	result, err := t.process(put{from, batch})
	if err == nil {
		err = t.offerRefusable(result)
	}
	if errors.As(err, new(processor.Stuck)) && t.fatal == nil {
		return &abi.Error{Status: abi.Throttled, Message: err.Error()}
	} else if err == nil {
		t.results, t.owned, t.events = append(t.results, result), append(t.owned, batch), t.events+size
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
func (t *putTransaction) process(p put) (*processor.Result, error) {
	s := t.source
	if time.Now().Before(s.retryAt) {
		return nil, s.cause
	}
	if s.unsettled != t {
		s.forget()
	}
	s.unsettled = t
	result, err := s.processor.Process(t.deadline, p.from, p.batch)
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

// processPuts joins small puts first, so that many requests cost the interceptors one call.
func (t *putTransaction) processPuts() (retryAt time.Time, err error) {
	s := t.source
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(t.puts) > 0 {
		n, parts := 0, []*abi.Batch(nil)
		for size := 0; n < len(t.puts) && (n == 0 || size+len(t.puts[n].batch.Data) <= abi.BatchBytes && !s.processor.HasTenants()); n++ {
			parts, size = append(parts, t.puts[n].batch), size+len(t.puts[n].batch.Data)
		}
		joined := events.Join(parts)
		result, err := t.process(put{t.puts[0].from, joined})
		if err == nil {
			err = t.offerRefusable(result)
		}
		if err != nil {
			return s.retryAt, err
		}
		if t.results, t.puts = append(t.results, result), t.puts[n:]; n > 1 {
			t.owned = append(t.owned, joined)
		}
	}
	return time.Time{}, nil
}

func (t *putTransaction) Commit() (err error) {
	if !t.staged {
		err = t.prepare()
	}
	if err == nil {
		err = t.commit(&t.pending)
	}
	if err == nil {
		return t.complete()
	}
	if !errors.Is(err, abi.Full) && !errors.Is(err, abi.Stopping) && !errors.Is(err, abi.Throttled) {
		t.Rollback()
	}
	return err
}

func (t *putTransaction) prepare() error {
	retryAt, err := t.processPuts()
	if errors.As(err, new(processor.Stuck)) && t.fatal == nil {
		// As with a full channel the commit stays open. The wait is short, so that a reload can mend the cause.
		select {
		case <-time.After(min(time.Until(retryAt), time.Second)):
		case <-t.context().Done():
		}
		return t.heldBack(err)
	} else if err != nil {
		return err
	}
	t.staged = true
	return t.stage()
}

// stage orders the channels: dead letters first, and last the one that holds the cursor.
func (t *putTransaction) stage() error {
	for _, result := range t.results {
		for _, letters := range result.Letters {
			if letters.WhenFull == processor.Wait {
				if err := t.pending.addSplit(t.env.Channel(letters.Channel), letters.Batch); err != nil {
					return err
				}
			}
		}
	}
	var last []*abi.Batch
	for i, c := range t.source.channels {
		var batches []*abi.Batch
		for _, result := range t.results {
			batches = append(batches, result.Required[i]...)
		}
		if c == t.cursor.channel {
			last = batches
		} else if len(batches) > 0 {
			if err := t.stageEvents(c, batches); err != nil {
				return err
			}
		}
	}
	var tx channel.Transaction
	if t.cursor.channel != nil && len(last)+len(t.changes) > 0 {
		if err := t.stageEvents(t.cursor.channel, last); err != nil {
			return err
		}
		tx = t.pending[len(t.pending)-1].tx
	}
	return t.cursor.stage(tx, t.changes)
}

func (t *putTransaction) stageEvents(c *Channel, batches []*abi.Batch) error {
	err := t.pending.add(c, batches...)
	if errors.Is(err, abi.TooLarge) && slices.ContainsFunc(t.results, func(r *processor.Result) bool { return r.Inflated }) {
		return t.pending.addSplit(c, events.Join(batches))
	}
	return err
}

func (t *putTransaction) complete() error {
	t.offerOptional()
	t.settle(true)
	for _, result := range t.results {
		result.Count()
		t.observe(result)
	}
	t.release()
	t.countSize(t.events, t.source.batchSize)
	t.countCommit()
	return t.cursor.committed(t.changes, t.events == 0)
}

func (t *putTransaction) settle(committed bool) {
	s := t.source
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unsettled == t {
		s.processor.Settle(committed)
		s.unsettled = nil
	}
}

func (t *putTransaction) Rollback() {
	t.pending.rollback()
	t.settle(false)
	t.release()
}

func (t *putTransaction) release() {
	for _, result := range t.results {
		result.Release()
	}
	for _, batch := range t.owned {
		spare.Put(batch)
	}
	t.puts, t.results, t.owned = nil, nil, nil
}
