package plugin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/resource"
	"github.com/flumewasm/flumewasm/internal/spare"
)

type transaction struct {
	Transaction
	putBytes, cursorBytes int
}

func (in *Instance) needPort() error {
	if !in.started {
		return Violation("only a source or sink has transactions and resources, and only from " + abi.ExportStart + " on")
	}
	return nil
}

func (in *Instance) transaction(args arguments) (*transaction, error) {
	return find(in.handles.transactions, args.int32(0), "an open transaction")
}

func (in *Instance) getTransaction(arguments) (int, error) {
	if err := in.needPort(); err != nil {
		return 0, err
	}
	if len(in.handles.transactions) == maxTransactions {
		return 0, Violation(fmt.Sprintf("it has %d transactions open already, which is the limit", maxTransactions))
	}
	return int(add(&in.handles, &in.handles.transactions, &transaction{Transaction: in.port.Begin()})), nil
}

func (in *Instance) put(args arguments) (int, error) {
	tx, err := in.transaction(args)
	if err != nil {
		return 0, err
	}
	if in.spec.Plugin.Kind != abi.Source {
		return 0, Violation("a sink only takes: a transaction is all puts or all takes")
	}
	from, err := in.client(args.int32(1))
	if err != nil {
		return 0, err
	}
	size, err := in.viewBatch(args, 2)
	if limit := in.spec.Limits.Output; err == nil && tx.putBytes+size > limit {
		err = refusal(abi.TooLarge, "the puts of one transaction add up to more than the output limit of %d bytes", limit)
	}
	if errors.Is(err, abi.TooLarge) {
		in.spec.Account.say(zap.WarnLevel, "refused the plugin's put", zap.Error(err))
	}
	if err != nil || in.view.Len() == 0 { // empty puts cost nothing against the limit, so none is kept
		return 0, err
	}
	pieces := cut(&in.view, size, cmp.Or(tx.PieceBytes(), size))
	in.sandbox.Waiting(func() { err = tx.Put(from, pieces) })
	switch {
	case err == nil:
		tx.putBytes += size
	case errors.Is(err, abi.Throttled):
		in.renew()
	}
	return 0, err
}

// cut copies the events of a view, which add up to size, into pieces of about pieceBytes at most.
func cut(view *abi.Batch, size, pieceBytes int) []*abi.Batch {
	n := min((size+pieceBytes-1)/pieceBytes, view.Len())
	pieces := make([]*abi.Batch, n)
	for i := range pieces {
		pieces[i] = abi.CompactInto(spare.Get(size/n), view.Slice(i*view.Len()/n, (i+1)*view.Len()/n))
	}
	return pieces
}

func (in *Instance) client(handle int32) (from Client, err error) {
	if handle == 0 {
		return from, nil
	}
	r, err := find(in.handles.resources, handle, "an open resource")
	if client, ok := r.(resource.Client); ok {
		from = Client{Connected: true, Name: client.Name()}
	}
	return from, err
}

func (in *Instance) take(args arguments) (int, error) {
	tx, err := in.transaction(args)
	if err != nil {
		return 0, err
	}
	if in.spec.Plugin.Kind != abi.Sink {
		return 0, Violation("a source only puts: a transaction is all puts or all takes")
	}
	if args.int32(1) < 1 {
		return 0, Violation("a take must ask for at least one event")
	}
	var batch *abi.Batch
	in.sandbox.Waiting(func() {
		batch, err = tx.Take(int(args.int32(1)), time.Duration(max(args.int32(2), 0))*time.Millisecond)
	})
	if batch == nil {
		return 0, err
	}
	return int(in.offerBatch(batch)), nil
}

func (in *Instance) commit(args arguments) (int, error) {
	tx, err := in.transaction(args)
	if err != nil {
		return 0, err
	}
	in.offer(nil, nil) // a batch that was taken is about to be someone else's memory
	in.sandbox.Waiting(func() { err = tx.Commit() })
	if !errors.Is(err, abi.Full) && !errors.Is(err, abi.Throttled) && !errors.Is(err, abi.Stopping) {
		delete(in.handles.transactions, args.int32(0))
	}
	in.renew()
	return 0, err
}

// renew gives the call a new time budget. The share of CPU still holds.
func (in *Instance) renew() {
	in.charge()
	in.sandbox.Waiting(in.rest)
	in.sandbox.Renew()
}

// rollback forgives a transaction that has ended, so that an SDK can call it on every path.
func (in *Instance) rollback(args arguments) (int, error) {
	tx, ok := in.handles.transactions[args.int32(0)]
	if !ok {
		return 0, refusal(abi.Invalid, "handle %d is not an open transaction", args.int32(0))
	}
	delete(in.handles.transactions, args.int32(0))
	in.offer(nil, nil) // as in commit
	in.sandbox.Waiting(tx.Rollback)
	return 0, nil
}

func (in *Instance) reject(args arguments) (int, error) {
	const maxReason = 1024
	text := args.bytes(2)
	event, reason := int(args.int32(1)), clip(text[:min(len(text), maxReason)])
	if args.int32(0) == 0 && in.filter != nil {
		return 0, in.filter.reject(event, reason)
	}
	tx, err := in.transaction(args)
	if err != nil {
		return 0, err
	}
	return 0, tx.Reject(event, reason)
}

func (in *Instance) getCursor(arguments) (int, error) {
	if err := in.needPort(); err != nil {
		return 0, err
	}
	cursor := in.port.Cursor()
	var pairs abi.Pairs
	for _, key := range slices.Sorted(maps.Keys(cursor)) {
		pairs = pairs.Add(key, cursor[key])
	}
	return int(in.offer(pairs, nil)), nil
}

func (in *Instance) setCursor(args arguments) (int, error) {
	tx, err := in.transaction(args)
	if err != nil {
		return 0, err
	}
	key, value := args.bytes(1), args.bytes(3)
	switch size := cursorKeyCost + len(key) + len(value); {
	case len(key) == 0:
		return 0, refusal(abi.Invalid, "a cursor key cannot be empty")
	case len(key) > abi.MaxCursorKey:
		return 0, refusal(abi.TooLarge, "a cursor key has at most %d bytes, not %d", abi.MaxCursorKey, len(key))
	case len(value) > abi.MaxCursorValue:
		return 0, refusal(abi.TooLarge, "a cursor value has at most %d bytes, not %d", abi.MaxCursorValue, len(value))
	case tx.cursorBytes+size > 2*abi.MaxCursorBytes:
		return 0, refusal(abi.TooLarge, "one transaction writes at most %d bytes of cursor", 2*abi.MaxCursorBytes)
	default:
		tx.cursorBytes += size
	}
	return 0, tx.SetCursor(string(key), bytes.Clone(value))
}
