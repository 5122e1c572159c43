package sdk

import (
	"errors"
	"math"
	"time"

	"github.com/flumewasm/flumewasm/sdk/go/internal/hostcall"
)

// Transaction is a source's puts or a sink's takes, with changes to its cursor.
// One that is open when Poll or Drain returns is rolled back.
type Transaction struct {
	handle int32
	taken  int32
}

// Begin starts a transaction. A plugin may have a few open at once.
func Begin() (*Transaction, error) {
	handle := hostcall.GetTransaction()
	if err := check(handle); err != nil {
		return nil, err
	}
	return &Transaction{handle: handle}, nil
}

// Put adds a copy of b's events.
func (t *Transaction) Put(b *Batch) error { return t.PutFrom(0, b) }

// PutFrom is Put for events that came from a connection or request, whose authenticated name may be
// their tenant. ErrThrottled refuses these events and leaves the transaction as it was.
func (t *Transaction) PutFrom(client Handle, b *Batch) error {
	b.tidy()
	table, data := b.encode()
	return check(hostcall.Put(t.handle, int32(client), table, data))
}

// Take replaces b's events with up to maxEvents from the channel, waiting up to wait for the first.
// It returns ErrIdle when there are none or the transaction is at the batch size, and ErrStopping when
// no more will come. After either, deliver and commit what was taken before.
func (t *Transaction) Take(b *Batch, maxEvents int, wait time.Duration) error {
	b.Reset()
	size := hostcall.Take(t.handle, int32(min(maxEvents, math.MaxInt32)), millis(wait))
	if size == 0 {
		return ErrIdle
	}
	if err := check(size); err != nil {
		return err
	}
	err := b.load(size)
	b.tx, b.first = t.handle, t.taken
	t.taken += int32(b.Len())
	return err
}

// Reject is Event.Reject for an event of an earlier Take, numbered from 0 through the whole transaction.
func (t *Transaction) Reject(event int, reason string) error {
	return check(hostcall.Reject(t.handle, int32(event), reason))
}

// SetCursor stores a key with the commit; an empty value deletes it.
func (t *Transaction) SetCursor(key string, value []byte) error {
	return check(hostcall.SetCursor(t.handle, key, value))
}

// Commit ends the transaction, except with ErrFull, ErrThrottled and ErrStopping: after those, commit again
// to go on waiting, or roll back. ErrTooLarge says to send fewer events at a time.
func (t *Transaction) Commit() error {
	err := check(hostcall.Commit(t.handle))
	if !staysOpen(err) {
		t.handle = 0
	}
	return err
}

func staysOpen(err error) bool {
	return errors.Is(err, ErrFull) || errors.Is(err, ErrThrottled) || errors.Is(err, ErrStopping)
}

// Rollback undoes the transaction. After its end it does nothing, so it can be deferred.
func (t *Transaction) Rollback() {
	if t.handle != 0 {
		hostcall.Rollback(t.handle)
		t.handle = 0
	}
}

// Cursor returns the component's committed cursor.
func Cursor() (map[string][]byte, error) {
	pairs, err := fetchResult(nil, hostcall.GetCursor())
	cursor := map[string][]byte{}
	for key, value := range Pairs(pairs).All() {
		cursor[string(key)] = value
	}
	return cursor, err
}

// SaveCursor commits keys of the cursor, and no events.
func SaveCursor(changes map[string][]byte) error {
	tx, err := Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback()
	for key, value := range changes {
		if err := tx.SetCursor(key, value); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// Send commits b's events, waits while a channel is full, and uses several transactions where one is too large.
// It returns how many events were committed.
//
// A source that can read its input again passes mark, which sets the cursor for the moment when the first n events
// are committed; Send then gives up when the agent stops. With a nil mark it tries until the drain timeout.
func Send(b *Batch, mark func(tx *Transaction, n int) error) (sent int, err error) {
	b.tidy()
	step := max(Self().BatchSize, 1)
	for sent < b.Len() {
		end := min(sent+step, b.Len())
		switch err := sendRange(b, sent, end, mark); {
		case err == nil:
			sent = end
		case errors.Is(err, ErrTooLarge) && end-sent > 1:
			step = (end - sent) / 2
		default:
			return sent, err
		}
	}
	return sent, nil
}

func sendRange(b *Batch, from, to int, mark func(*Transaction, int) error) error {
	tx, err := Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback()
	table, data := b.encodeRange(from, to)
	for {
		if err = check(hostcall.Put(tx.handle, 0, table, data)); !errors.Is(err, ErrThrottled) {
			break
		}
		if err := Sleep(50 * time.Millisecond); err != nil {
			return err
		}
	}
	if err == nil && mark != nil {
		err = mark(tx, to)
	}
	if err != nil {
		return err
	}
	for {
		if err := tx.Commit(); !staysOpen(err) || mark != nil && errors.Is(err, ErrStopping) {
			return err
		}
	}
}

func millis(d time.Duration) int32 {
	return int32(min((max(d, 0)+time.Millisecond-1)/time.Millisecond, math.MaxInt32))
}
