package post

import (
	"hash/maphash"
	"maps"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// ledger knows what has become of a batch's events. When a batch fails half way it comes again,
// and the ledger keeps what the server has taken from being sent twice.
type ledger struct {
	delivered []bool
	refused   map[int]string    // with the reasons
	earlier   map[uint64]uint64 // the positions of events that are delivered and not committed, with their bodies' hashes
}

var seed = maphash.MakeSeed()

// open starts on a batch, and appends the events that are yet to be sent.
func (l *ledger) open(b *sdk.Batch, queue []int) []int {
	l.delivered, l.refused = append(l.delivered[:0], make([]bool, b.Len())...), map[int]string{}
	maps.DeleteFunc(l.earlier, func(position, _ uint64) bool { return position < b.Position() })
	for event := range b.Len() {
		if len(l.earlier) > 0 {
			if hash, known := l.earlier[b.Position()+uint64(event)]; known && hash == maphash.Bytes(seed, b.Event(event).Body()) {
				continue
			}
		}
		queue = append(queue, event)
	}
	return queue
}

func (l *ledger) refuse(event int, reason string) { l.refused[event] = reason }

func (l *ledger) deliver(events, except []int) {
	for _, event := range events {
		l.delivered[event] = true
	}
	for _, event := range except {
		l.delivered[event] = false
	}
}

func (l *ledger) commit(tx *sdk.Transaction) error {
	for event, reason := range l.refused {
		if err := tx.Reject(event, reason); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// remember leaves out what was refused: with nowhere to put it, the server must be asked again.
func (l *ledger) remember(b *sdk.Batch) {
	if l.earlier == nil {
		l.earlier = map[uint64]uint64{}
	}
	for event, delivered := range l.delivered {
		if _, refused := l.refused[event]; delivered && !refused {
			l.earlier[b.Position()+uint64(event)] = maphash.Bytes(seed, b.Event(event).Body())
		}
	}
}
