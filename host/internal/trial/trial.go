// Package trial runs plugins outside a deployment: for `flumewasm test`, and for checking, trying and timing a module.
package trial

import (
	"context"
	"errors"
	"maps"
	"slices"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/config"
	"github.com/flumewasm/flumewasm/host/internal/plugin"
	"github.com/flumewasm/flumewasm/host/internal/processor"
	"github.com/flumewasm/flumewasm/host/internal/stats"
)

// Event is an event, and the channels that it reached.
type Event struct {
	Headers  map[string]string `json:"headers"`
	Body     string            `json:"body"`
	Channels []string          `json:"channels,omitempty"`
}

func eventAt(b *abi.Batch, i int, channels ...string) Event {
	e := Event{Headers: map[string]string{}, Body: string(b.Body(i)), Channels: channels}
	for key, value := range b.AllHeaders(i) {
		e.Headers[string(key)] = string(value)
	}
	return e
}

func batchOf(events []Event) *abi.Batch {
	var b abi.Batch
	for _, e := range events {
		b.Add([]byte(e.Body))
		for _, key := range slices.Sorted(maps.Keys(e.Headers)) {
			b.AddHeader([]byte(key), []byte(e.Headers[key]))
		}
	}
	return abi.Compact(&b)
}

// chain is a source's real processor, with fresh instances and no channel behind it.
type chain struct {
	processor *processor.Processor
	env       processor.Env
	channels  []string
	routed    []Event
}

func newChain(c *config.Config, source *config.Source, logger *zap.Logger) (ch *chain, err error) {
	ch = &chain{channels: source.Channels}
	ch.env = processor.Env{Logger: logger, Stats: new(stats.Registry), Tenants: new(processor.Tenants), OnRoute: ch.collect}
	ch.env.Tenants.Set(c.Tenants, logger, ch.env.Stats)
	account := plugin.NewAccount(source.Logger(logger), ch.env.Stats.Component(source.Identity), plugin.NewAllowance(source.Limits))
	ch.processor, err = processor.New(source, account, &ch.env)
	return ch, err
}

func (ch *chain) collect(batch *abi.Batch, routes []abi.Route) {
	for i, route := range routes {
		var names []string
		for bit, name := range ch.channels {
			if (route.Required|route.Optional)&(1<<bit) != 0 {
				names = append(names, name)
			}
		}
		if names != nil {
			ch.routed = append(ch.routed, eventAt(batch, i, names...))
		}
	}
}

// run commits one transaction, and returns the events that go on and the dead letters.
func (ch *chain) run(ctx context.Context, client string, batch *abi.Batch) (routed, letters []Event, err error) {
	ch.routed = nil
	result, err := ch.processor.Process(ctx, plugin.Client{Connected: client != "", Name: client}, batch)
	if ch.processor.Settle(err == nil); err != nil {
		return nil, nil, errors.New(plugin.Printable(err.Error()))
	}
	result.Count()
	for _, l := range result.Letters {
		for i := range l.Batch.Len() {
			letters = append(letters, eventAt(l.Batch, i, l.Channel))
		}
	}
	return ch.routed, letters, nil
}
