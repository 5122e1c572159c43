package post

import (
	"hash/maphash"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// ledger knows what has become of a batch's events. When a batch fails half way it comes again whole,
// and the ledger keeps what the server has taken from being sent twice.
type ledger struct {
	settled []bool         // delivered or refused
	reasons map[int]string // of those refused
	earlier map[identity]string
}

type identity struct{ position, hash uint64 }

var seed = maphash.MakeSeed()

func identify(b *sdk.Batch, event int) identity {
	return identity{b.Position() + uint64(event), maphash.Bytes(seed, b.Event(event).Body())}
}

// open starts on a batch, and appends the events that are yet to be sent.
func (l *ledger) open(b *sdk.Batch, queue []int) []int {
	l.settled, l.reasons = append(l.settled[:0], make([]bool, b.Len())...), map[int]string{}
	for event := range b.Len() {
		if len(l.earlier) > 0 {
			if reason, known := l.earlier[identify(b, event)]; known {
				if l.settled[event] = true; reason != "" {
					l.reasons[event] = reason
				}
				continue
			}
		}
		queue = append(queue, event)
	}
	return queue
}

func (l *ledger) refuse(event int, reason string) { l.settled[event], l.reasons[event] = true, reason }

func (l *ledger) settle(events, except []int) {
	for _, event := range events {
		l.settled[event] = true
	}
	for _, event := range except {
		l.settled[event] = false
	}
}

func (l *ledger) commit(tx *sdk.Transaction) error {
	for event := 0; event < len(l.settled) && len(l.reasons) > 0; event++ {
		if reason, refused := l.reasons[event]; refused {
			if err := tx.Reject(event, reason); err != nil {
				return err
			}
		}
	}
	err := tx.Commit()
	if err == nil {
		l.earlier = nil
	}
	return err
}

func (l *ledger) remember(b *sdk.Batch) {
	l.earlier = map[identity]string{}
	for event, settled := range l.settled {
		if settled {
			l.earlier[identify(b, event)] = l.reasons[event]
		}
	}
}
