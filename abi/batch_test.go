package abi

import (
	"bytes"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// failer is a testing.TB or a rapid.T.
type failer interface {
	Helper()
	Fatalf(string, ...any)
}

// plainEvent is what an event means, however it is stored.
type plainEvent struct {
	body    string
	headers map[string]string
	origin  uint32
}

func meaning(parts ...*Batch) (events []plainEvent) {
	for _, b := range parts {
		for i, e := range b.Events {
			headers := map[string]string{}
			for _, h := range slices.Concat(b.Common, b.Own(i)) {
				headers[string(b.Bytes(h.Key))] = string(b.Bytes(h.Value))
			}
			events = append(events, plainEvent{string(b.Body(i)), headers, e.Origin})
		}
	}
	return events
}

func sameMeaning(a, b []plainEvent) bool {
	return slices.EqualFunc(a, b, func(x, y plainEvent) bool {
		return x.body == y.body && x.origin == y.origin && maps.Equal(x.headers, y.headers)
	})
}

// batches draws valid batches whose spans overlap, repeat and leave gaps, and whose keys often collide.
var batches = rapid.Custom(func(t *rapid.T) *Batch {
	b := &Batch{Data: []byte("abab" + rapid.StringOfN(rapid.RuneFrom([]rune("abcd")), 0, 24, -1).Draw(t, "data")), Position: rapid.Uint64().Draw(t, "position")}
	within := func(size, longest int) Span {
		offset := rapid.IntRange(0, size).Draw(t, "offset")
		return Span{uint32(offset), uint32(rapid.IntRange(0, min(size-offset, longest)).Draw(t, "length"))}
	}
	for range rapid.SampledFrom([]int{0, 3, 6, 50}).Draw(t, "headers") {
		b.Headers = append(b.Headers, Header{within(4, 2), within(len(b.Data), 4)})
	}
	for range rapid.IntRange(0, 3).Draw(t, "common") {
		b.Common = append(b.Common, Header{within(4, 2), within(len(b.Data), 4)})
	}
	for range rapid.IntRange(0, 6).Draw(t, "events") {
		own := within(len(b.Headers), 50)
		b.Events = append(b.Events, Event{within(len(b.Data), 8), own.Offset, own.Length, rapid.Uint32().Draw(t, "origin")})
	}
	return b
})

func TestHeadersLaterAndOwnWin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := batches.Draw(t, "batch")
		for i, want := range meaning(b) {
			got, count := map[string]string{}, 0
			for key, value := range b.AllHeaders(i) {
				got[string(key)], count = string(value), count+1
				if found, ok := b.Header(i, string(key)); !ok || !bytes.Equal(found, value) {
					t.Fatalf("Header(%q) = %q, want %q", key, found, value)
				}
			}
			if _, ok := b.Header(i, "none"); ok || count != len(got) || !maps.Equal(got, want.headers) {
				t.Fatalf("%d headers %q, want %q", count, got, want.headers)
			}
		}
	})
}

func example() *Batch {
	b := &Batch{Position: 7}
	b.Add([]byte("one"))
	b.Add([]byte("two"))
	b.AddHeader([]byte("k"), []byte("v"))
	b.AddCommon([]byte("c"), []byte("dd"))
	return b
}

func TestSliceSizeAndReset(t *testing.T) {
	b := example()
	if bodies, headers := b.Size(); bodies != 6 || headers != 5 {
		t.Errorf("Size = %d, %d", bodies, headers)
	}
	if part := b.Slice(1, 2); part.Position != 8 || !sameMeaning(meaning(part), []plainEvent{{"two", map[string]string{"k": "v", "c": "dd"}, 1}}) {
		t.Errorf("Slice = %+v", part)
	}
	if _ = append(b.Body(0), 'x'); string(b.Body(1)) != "two" {
		t.Error("appending to a body changed the next")
	}
	if b.Reset(); b.TableSize() != TablePrefixSize || len(b.Data) > 0 || b.Position != 0 {
		t.Errorf("after Reset: %+v", b)
	}
}

func TestTableBytes(t *testing.T) {
	var want []byte
	for _, word := range []byte{2, 1, 1, 11, 7, 0 /**/, 0, 3, 0, 0, 0 /**/, 3, 3, 0, 1, 1 /**/, 6, 1, 7, 1 /**/, 8, 1, 9, 2} {
		want = append(want, word, 0, 0, 0)
	}
	if got := example().AppendTable(nil); !bytes.Equal(got, want) {
		t.Errorf("%v", got)
	}
}

func TestTableRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b, reused := batches.Draw(t, "batch"), example()
		table := b.AppendTable(nil)
		if _, _, err := reused.ReadTable(table[:rapid.IntRange(0, len(table)-1).Draw(t, "cut")]); !errors.Is(err, Invalid) {
			t.Fatalf("a table that is cut short: %v", err)
		}
		wire := slices.Concat(table, b.Data)
		length, rest, err := reused.ReadTable(wire)
		clear(wire[:len(table)]) // a guest may change its table after the host has read it
		reused.Data = rest
		if err != nil || len(table) != b.TableSize() || int(length) != len(b.Data) || reused.Position != b.Position || !sameMeaning(meaning(reused), meaning(b)) {
			t.Fatalf("%+v, %v", reused, err)
		}
	})
}

func TestCheck(t *testing.T) {
	const size = 2*EventSize + 6 + (HeaderSize + 2) + 2*(HeaderSize+3)
	if got, err := example().Check(size); got != size || err != nil {
		t.Errorf("Check = %d, %v", got, err)
	}
	for _, c := range []struct {
		spoil  func(*Batch)
		status Status
		want   string
	}{
		{func(b *Batch) { b.Events[1].Body.Length = 9 }, Invalid, "body of event 1"},
		{func(b *Batch) { b.Events[0].Body = Span{math.MaxUint32, 2} }, Invalid, "body of event 0"},
		{func(b *Batch) { b.Events[0].Body = Span{12, 0} }, Invalid, "body of event 0"},
		{func(b *Batch) { b.Events[1].FirstHeader = math.MaxUint32 }, Invalid, "headers of event 1"},
		{func(b *Batch) { b.Events[0].FirstHeader = 2 }, Invalid, "headers of event 0"},
		{func(b *Batch) { b.Headers[0].Key.Offset = 11 }, Invalid, "key"},
		{func(b *Batch) { b.Common[0].Value.Length = 3 }, Invalid, "value"},
		{func(b *Batch) { b.Events[0].Body.Length++ }, TooLarge, "add up"},
		{func(b *Batch) { b.Common = make([]Header, 4*MaxHeaders) }, TooLarge, "headers; the limit"},
		{func(b *Batch) { b.Events, b.Common = nil, slices.Repeat(b.Common, 100) }, TooLarge, "add up"},
	} {
		b := example()
		c.spoil(b)
		if _, err := b.Check(size); !errors.Is(err, c.status) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v, want %v with %q", err, c.status, c.want)
		}
	}
}

func FuzzCheckedTablesAreSafe(f *testing.F) {
	f.Add(append(example().AppendTable(nil), example().Data...))
	f.Add(bytes.Repeat([]byte{0xff}, 40))
	f.Fuzz(func(t *testing.T, wire []byte) {
		const limit = 1 << 12
		b := new(Batch)
		_, rest, err := b.ReadTable(wire)
		if err != nil {
			return
		}
		b.Data = rest
		if _, err := b.Check(limit); err != nil {
			return
		}
		if out := checkCompact(t, b); cap(out.Data) > limit {
			t.Fatalf("Compact took %d bytes", cap(out.Data))
		}
	})
}
