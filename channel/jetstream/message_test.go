package jetstream

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"
	"pgregory.net/rapid"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
)

var ours = nats.Header{formatHeader: {formatVersion}}

func describe(b *abi.Batch) (events []string) {
	for i := range b.Len() {
		event := fmt.Sprintf("%q", b.Body(i))
		for key, value := range b.AllHeaders(i) {
			event += fmt.Sprintf(" %q=%q", key, value)
		}
		events = append(events, event)
	}
	return events
}

func TestMessagesFitAndKeepTheEvents(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const largest = 100
		var b abi.Batch
		b.AddCommon([]byte("common"), []byte("value"))
		for _, body := range rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 0, largest), 1, 60).Draw(t, "bodies") {
			if b.Add(body); len(body)%2 == 1 {
				b.AddHeader([]byte("own"), body[:1])
			}
		}
		limit := rapid.IntRange(0, 2000).Draw(t, "limit")
		payloads, err := encode(nil, abi.Compact(&b), limit)
		if errors.Is(err, channel.ErrTooLarge) && limit < headerRoom+2*largest {
			return
		}
		var got []string
		for _, payload := range payloads {
			part, err := decode(ours, payload)
			if err != nil || len(payload) > limit-headerRoom {
				t.Fatalf("a message of %d bytes: %v", len(payload), err)
			}
			got = append(got, describe(part)...)
		}
		if !slices.Equal(got, describe(&b)) {
			t.Fatalf("got %s, %v", got, err)
		}
	})
}

func FuzzMessage(f *testing.F) {
	var b abi.Batch
	b.Add([]byte("body"))
	b.AddHeader([]byte("key"), []byte("value"))
	f.Add(append(b.AppendTable(nil), b.Data...))
	f.Fuzz(func(t *testing.T, payload []byte) {
		if b, err := decode(ours, payload); err == nil && (b.Len() == 0 || !slices.Equal(describe(b), describe(abi.Compact(b)))) {
			t.Fatalf("got %+v", b)
		}
	})
}
