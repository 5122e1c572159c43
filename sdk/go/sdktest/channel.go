package sdktest

import (
	"errors"
	"maps"
	"slices"

	"github.com/flumewasm/flumewasm/abi"
)

// Channel is the state that a source's or sink's transactions change. A test may read and set it between calls.
type Channel struct {
	Events  []Event           // what a source has committed, or what a sink has yet to commit
	Cursor  map[string]string // as committed
	Commits int               // how many have succeeded

	// TransactionCapacity, unless 0, makes the commit of more events than this fail with sdk.ErrTooLarge.
	TransactionCapacity int
	// CommitErrors are the results of the next commits, such as sdk.ErrFull; nil lets one succeed.
	CommitErrors []error

	position uint64 // of Events[0]
}

type transaction struct {
	events   []Event // put or taken
	rejected map[int32]string
	cursor   map[string]string
}

func (h *host) begin() int32 {
	if h.plugin.channel == nil || !h.started {
		return h.refuse(abi.Denied, "only a source or sink has transactions, from Start on")
	}
	handle := h.newHandle()
	h.transactions[handle] = &transaction{rejected: map[int32]string{}, cursor: map[string]string{}}
	return handle
}

func (h *host) notOpen(handle int32) int32 {
	return h.refuse(abi.Invalid, "%d is not an open transaction", handle)
}

func (h *host) put(handle, _ int32, table, data []byte) int32 {
	tx := h.transactions[handle]
	if tx == nil {
		return h.notOpen(handle)
	}
	if h.plugin.kind != abi.Source {
		return h.refuse(abi.Denied, "only a source can put")
	}
	b, err := readBatch(table, data)
	if err != nil {
		return h.status(err)
	}
	tx.events = append(tx.events, eventsOf(b)...)
	return 0
}

func (h *host) take(handle, maxEvents, _ int32) int32 {
	tx, c := h.transactions[handle], h.plugin.channel
	switch {
	case tx == nil:
		return h.notOpen(handle)
	case h.plugin.kind != abi.Sink:
		return h.refuse(abi.Denied, "only a sink can take")
	}
	for other := range h.transactions {
		if other != handle && len(h.transactions[other].events) > 0 {
			return h.refuse(abi.Invalid, "sdktest lets one transaction take at a time")
		}
	}
	from := len(tx.events)
	to := min(from+int(maxEvents), h.batchSize, len(c.Events))
	if to <= from {
		if h.stopping {
			return h.status(abi.Stopping)
		}
		return 0
	}
	tx.events = append(tx.events, c.Events[from:to]...)
	return h.offer(encodeBatch(c.Events[from:to], c.position+uint64(from)))
}

func (h *host) reject(handle, event int32, reason string) int32 {
	tx := h.transactions[handle]
	switch p := h.plugin; {
	case p.kind == abi.Interceptor && event >= 0 && int(event) < len(h.input):
		p.Rejected, h.rejected[event] = append(p.Rejected, Rejection{h.input[event], reason}), true
	case p.kind == abi.Sink && tx != nil && event >= 0 && int(event) < len(tx.events):
		tx.rejected[event] = reason
	default:
		p.t.Errorf("%s rejected event %d, which it does not hold", p.name, event)
		return h.refuse(abi.Invalid, "there is no event %d to reject", event)
	}
	return 0
}

func (h *host) commit(handle int32) int32 {
	tx, c := h.transactions[handle], h.plugin.channel
	if tx == nil {
		return h.notOpen(handle)
	}
	err := c.admit(tx)
	if !errors.Is(err, abi.Full) && !errors.Is(err, abi.Throttled) && !errors.Is(err, abi.Stopping) {
		delete(h.transactions, handle)
	}
	if err != nil {
		return h.status(err)
	}
	if h.plugin.kind == abi.Source {
		c.Events = append(c.Events, tx.events...)
	} else {
		c.Events, c.position = c.Events[len(tx.events):], c.position+uint64(len(tx.events))
	}
	for _, event := range slices.Sorted(maps.Keys(tx.rejected)) {
		h.plugin.Rejected = append(h.plugin.Rejected, Rejection{tx.events[event], tx.rejected[event]})
	}
	maps.Copy(c.Cursor, tx.cursor)
	maps.DeleteFunc(c.Cursor, func(_, value string) bool { return value == "" })
	c.Commits++
	return 0
}

func (c *Channel) admit(tx *transaction) (err error) {
	if c.TransactionCapacity > 0 && len(tx.events) > c.TransactionCapacity {
		return abi.TooLarge
	}
	if len(c.CommitErrors) > 0 {
		err, c.CommitErrors = c.CommitErrors[0], c.CommitErrors[1:]
	}
	return err
}

func (h *host) rollback(handle int32) int32 {
	if h.transactions[handle] == nil {
		return h.notOpen(handle)
	}
	delete(h.transactions, handle)
	return 0
}

func (h *host) getCursor() int32 {
	c := h.plugin.channel
	if c == nil || !h.started {
		return h.refuse(abi.Denied, "only a source or sink has a cursor, from Start on")
	}
	var pairs abi.Pairs
	for _, key := range slices.Sorted(maps.Keys(c.Cursor)) {
		pairs = pairs.AddString(key, c.Cursor[key])
	}
	return h.offer(pairs)
}

func (h *host) setCursor(handle int32, key string, value []byte) int32 {
	tx := h.transactions[handle]
	switch {
	case tx == nil:
		return h.notOpen(handle)
	case len(key) > abi.MaxCursorKey || len(value) > abi.MaxCursorValue:
		return h.refuse(abi.TooLarge, "a cursor's key may have %d bytes and its value %d", abi.MaxCursorKey, abi.MaxCursorValue)
	}
	tx.cursor[key] = string(value)
	return 0
}
