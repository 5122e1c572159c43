package file

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/channel/internal/channeltest"
)

const workers = 4

// workload runs concurrent random transactions, and keeps the model.
type workload struct {
	mu     sync.Mutex
	model  *model
	bodies int
	// midTake, if set, runs while a worker holds taken events.
	midTake func(*Channel)
}

// run gives each worker some transactions. A worker stops at its first error, which leaves that commit in doubt.
func (w *workload) run(c *Channel, random *rand.Rand, transactions int) error {
	errs := make([]error, workers)
	var group sync.WaitGroup
	for worker := range workers {
		own := rand.New(rand.NewPCG(random.Uint64(), 0))
		group.Go(func() {
			for i := 0; i < transactions && errs[worker] == nil; i++ {
				errs[worker] = w.transact(c, own, worker)
			}
		})
	}
	group.Wait()
	return errors.Join(errs...)
}

func (w *workload) transact(c *Channel, random *rand.Rand, worker int) (err error) {
	tx := c.Begin()
	defer tx.Rollback()
	s := step{key: fmt.Sprint("key", random.IntN(3)), value: strings.Repeat("v", random.IntN(3))}
	switch choice := random.IntN(10); {
	case choice < 4:
		s.puts, err = w.put(tx, random)
	case choice < 9:
		if s.takes, err = w.take(tx, random); w.midTake != nil && len(s.takes) > 0 {
			w.midTake(c)
		}
	}
	if runtime.Gosched(); err != nil || random.IntN(6) == 0 {
		return err
	}
	w.mu.Lock()
	m, owner := w.model, strconv.Itoa(worker)
	s.after = slices.Clone(m.acked)
	m.steps[worker] = append(m.steps[worker], s)
	number := len(m.steps[worker])
	w.mu.Unlock()
	if err := errors.Join(tx.SetCursor(owner, "step", []byte(strconv.Itoa(number))), tx.SetCursor(owner, s.key, []byte(s.value))); err != nil {
		return err
	}
	err = tx.Commit(context.Background())
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		m.acked[worker] = number
	} else if errors.Is(err, channel.ErrFull) && len(s.puts) > 0 {
		m.steps[worker], err = m.steps[worker][:number-1], nil
	}
	return err
}

func (w *workload) put(tx channel.Transaction, random *rand.Rand) (all []string, err error) {
	for range 1 + random.IntN(2) {
		bodies := make([]string, 1+random.IntN(3))
		w.mu.Lock()
		for i := range bodies {
			w.bodies++
			bodies[i] = fmt.Sprint(w.bodies, strings.Repeat("-", random.IntN(120)))
		}
		w.mu.Unlock()
		if err := tx.Put(channeltest.Batch(bodies...)); err != nil {
			return nil, err
		}
		all = append(all, bodies...)
	}
	return all, nil
}

func (w *workload) take(tx channel.Transaction, random *rand.Rand) (all []string, err error) {
	for range 1 + random.IntN(2) {
		b, err := tx.Take(context.Background(), channel.Limit{Events: 1 + random.IntN(4)})
		if err != nil {
			return nil, err
		}
		w.mu.Lock()
		for i, body := range channeltest.Bodies(b) {
			all, w.model.seen = append(all, body), append(w.model.seen, sighting{body, b.Position + uint64(i)})
		}
		w.mu.Unlock()
	}
	return all, nil
}
