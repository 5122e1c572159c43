package sdktest

import (
	"maps"
	"slices"

	"github.com/flumewasm/flumewasm/abi"
)

// Event is an event as a test writes and compares it. In results, Headers is nil when there are none.
type Event struct {
	Body    string
	Headers map[string]string
}

// Events returns an event without headers for each body.
func Events(bodies ...string) []Event {
	events := make([]Event, len(bodies))
	for i, body := range bodies {
		events[i].Body = body
	}
	return events
}

// Bodies returns the body of each event.
func Bodies(events []Event) (bodies []string) {
	for _, e := range events {
		bodies = append(bodies, e.Body)
	}
	return bodies
}

// spanLimit is far above any real batch, and keeps a runaway plugin from taking the machine's memory.
const spanLimit = 256 << 20

// encodeBatch stores the headers that all events share once, as the agent does.
func encodeBatch(events []Event, position uint64) []byte {
	b := abi.Batch{Position: position}
	common := sharedHeaders(events)
	for _, key := range slices.Sorted(maps.Keys(common)) {
		b.AddCommon([]byte(key), []byte(common[key]))
	}
	for _, e := range events {
		b.Add([]byte(e.Body))
		for _, key := range slices.Sorted(maps.Keys(e.Headers)) {
			if _, shared := common[key]; !shared {
				b.AddHeader([]byte(key), []byte(e.Headers[key]))
			}
		}
	}
	return append(b.AppendTable(nil), b.Data...)
}

func sharedHeaders(events []Event) map[string]string {
	if len(events) < 2 {
		return nil
	}
	shared := maps.Clone(events[0].Headers)
	for _, e := range events[1:] {
		maps.DeleteFunc(shared, func(key, value string) bool {
			other, ok := e.Headers[key]
			return !ok || other != value
		})
	}
	return shared
}

// readBatch checks a guest's batch as the agent does. Without a table, it is only data.
func readBatch(table, data []byte) (*abi.Batch, error) {
	b := &abi.Batch{Data: data}
	if len(table) == 0 {
		return b, nil
	}
	if _, _, err := b.ReadTable(table); err != nil {
		return nil, err
	}
	_, err := b.Check(spanLimit)
	return b, err
}

func eventsOf(b *abi.Batch) (events []Event) {
	for i := range b.Events {
		e := Event{Body: string(b.Body(i))}
		for key, value := range b.AllHeaders(i) {
			if e.Headers == nil {
				e.Headers = map[string]string{}
			}
			e.Headers[string(key)] = string(value)
		}
		events = append(events, e)
	}
	return events
}
