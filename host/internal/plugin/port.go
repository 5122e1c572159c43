package plugin

import (
	"context"
	"time"

	"github.com/flumewasm/flumewasm/abi"
)

// Port connects a source or sink to its channels.
type Port interface {
	Begin() Transaction
	// Cursor returns the committed cursor.
	Cursor() map[string][]byte
	// Stopping ends when the component is asked to stop, and with it the guest's waits.
	Stopping() context.Context
	// Deadline ends when the time for stopping has run out, and with it the guest's reads and writes.
	Deadline() context.Context
}

// Transaction is a guest's transaction. Its errors reach the guest as the abi.Status that they wrap,
// except for a Violation.
type Transaction interface {
	// PieceBytes returns the size of the pieces that a large put is best cut into, or 0 to have it whole.
	PieceBytes() int
	// Put owns the pieces, which are compact, and may give them to spare.Put.
	Put(from Client, pieces []*abi.Batch) error
	// Take returns nil when there is nothing. The batch holds no bytes but its events', and is valid until the next Take
	// or the transaction's end.
	Take(maxEvents int, wait time.Duration) (*abi.Batch, error)
	Reject(event int, reason string) error
	SetCursor(key string, value []byte) error
	// Commit ends the transaction, except with abi.Full, abi.Throttled and abi.Stopping.
	Commit() error
	// Rollback is called for every transaction that has not ended.
	Rollback()
}

// Client is where the events of a put came from.
type Client struct {
	Connected bool   // they came from one connection or request, which can be refused on its own
	Name      string // whom the host has authenticated there, or ""
}

// Violation is a breach of the ABI. It ends the instance.
type Violation string

func (v Violation) Error() string { return "the plugin broke the ABI: " + string(v) }
