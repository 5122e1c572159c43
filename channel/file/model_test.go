package file

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/channel/internal/channeltest"
)

// step is a commit that a worker has started.
type step struct {
	puts, takes []string
	key, value  string // what it writes to its cursor, beside its own number
	after       []int  // how many steps of each worker had been acknowledged when it started
}

// model is what the workers know. Each commit writes its number to its worker's cursor, so a recovered
// channel's cursors say exactly which commits it must hold, also of those that a crash left in doubt.
type model struct {
	steps [][]step
	acked []int
	seen  []sighting
}

type sighting struct {
	body     string
	position uint64
}

func newModel(workers int) *model {
	return &model{steps: make([][]step, workers), acked: make([]int, workers)}
}

func (m *model) snapshot() *model {
	copied := &model{acked: slices.Clone(m.acked), seen: slices.Clip(m.seen)}
	for _, steps := range m.steps {
		copied.steps = append(copied.steps, slices.Clone(steps))
	}
	return copied
}

// settle resolves the doubt from c's cursors, and checks them.
func (m *model) settle(c *Channel) error {
	for worker, steps := range m.steps {
		got := c.Cursor(strconv.Itoa(worker))
		n, _ := strconv.Atoi(string(got["step"]))
		if n < m.acked[worker] || n > len(steps) {
			return fmt.Errorf("worker %d has %d commits; it started %d, and %d were acknowledged", worker, n, len(steps), m.acked[worker])
		}
		m.steps[worker], m.acked[worker] = steps[:n], n
		want := map[string]string{}
		for i, s := range steps[:n] {
			if want["step"], want[s.key] = strconv.Itoa(i+1), s.value; s.value == "" {
				delete(want, s.key)
			}
		}
		if !maps.EqualFunc(got, want, func(a []byte, b string) bool { return string(a) == b }) {
			return fmt.Errorf("worker %d has the cursor %q, want %q", worker, got, want)
		}
	}
	return nil
}

// check settles m, and compares it with all that c holds.
func (m *model) check(c *Channel) error {
	if err := m.settle(c); err != nil {
		return err
	}
	queue, err := peek(c)
	if err != nil {
		return err
	}
	type origin struct{ worker, step, index int }
	put, live := map[string]origin{}, map[string]bool{}
	for worker, steps := range m.steps {
		for i, s := range steps {
			for j, body := range s.puts {
				put[body], live[body] = origin{worker, i, j}, true
			}
		}
	}
	for _, s := range slices.Concat(m.steps...) {
		for _, body := range s.takes {
			if !live[body] {
				return fmt.Errorf("%.20q was taken twice, or taken and never put", body)
			}
			delete(live, body)
		}
	}
	positions, passed := map[string]uint64{}, make([]int, len(m.steps))
	for i, event := range queue {
		if !live[event.body] {
			return fmt.Errorf("%.20q is repeated or invented", event.body)
		}
		delete(live, event.body)
		positions[event.body] = event.position
		at := put[event.body]
		if at.step < passed[at.worker] || i > 0 && event.position <= queue[i-1].position {
			return fmt.Errorf("%.20q is out of order", event.body)
		}
		// Whatever was acknowledged before this commit started must not come after it.
		for worker, acked := range m.steps[at.worker][at.step].after {
			passed[worker] = max(passed[worker], acked)
		}
	}
	if len(live) > 0 {
		return fmt.Errorf("lost: %.20q", slices.Sorted(maps.Keys(live)))
	}
	for _, s := range m.seen {
		_, committed := put[s.body]
		if position, queued := positions[s.body]; !committed || queued && position != s.position {
			return fmt.Errorf("a sink saw %.20q at %d; it is committed: %t, at %d", s.body, s.position, committed, position)
		}
	}
	if stats := c.Stats(); stats.Events != int64(len(queue)) || stats.Damaged > 0 {
		return fmt.Errorf("with %d events the stats are %+v", len(queue), stats)
	}
	return nil
}

// peek returns the queue and leaves it as it is.
func peek(c *Channel) (queue []sighting, err error) {
	tx := c.Begin()
	defer tx.Rollback()
	for {
		b, err := tx.Take(context.Background(), channel.Limit{Events: 1000})
		if b == nil {
			return queue, err
		}
		for i, body := range channeltest.Bodies(b) {
			queue = append(queue, sighting{body, b.Position + uint64(i)})
		}
	}
}
