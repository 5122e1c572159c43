package abi

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// checkCompact holds Compact to all that it promises.
func checkCompact(t failer, parts ...*Batch) *Batch {
	t.Helper()
	out := Compact(parts...)
	if _, err := out.Check(math.MaxInt); err != nil {
		t.Fatalf("the result fails Check: %v", err)
	}
	if !sameMeaning(meaning(out), meaning(parts...)) {
		t.Fatalf("got %v, want %v", meaning(out), meaning(parts...))
	}
	if out.Len() > 0 && out.Position != parts[0].Position {
		t.Fatalf("the position is %d", out.Position)
	}
	var bodyEnd uint32
	for i, e := range out.Events {
		if e.Body.Offset != bodyEnd {
			t.Fatalf("body %d is at %d", i, e.Body.Offset)
		}
		bodyEnd += e.Body.Length
	}
	// Whatever is left after wiping all that a reader can see is a leak.
	wiped := *out
	wiped.Data = bytes.Clone(out.Data[:cap(out.Data)])
	clear(wiped.Data[:bodyEnd])
	for i := range out.Events {
		visible := map[string]Header{}
		for _, h := range slices.Concat(out.Common, out.Own(i)) {
			visible[string(out.Bytes(h.Key))] = h
		}
		for _, h := range visible {
			if h.Key.Offset < bodyEnd || h.Value.Offset < bodyEnd {
				t.Fatalf("a header of event %d lies among the bodies", i)
			}
			clear(wiped.Bytes(h.Key))
			clear(wiped.Bytes(h.Value))
		}
	}
	if left := bytes.Trim(wiped.Data, "\x00"); len(left) > 0 {
		t.Fatalf("%q lies outside every visible span of %q", left, out.Data)
	}
	return out
}

func TestCompactKeepsTheEventsAndNothingElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkCompact(t, rapid.SliceOfN(batches, 0, 3).Draw(t, "parts")...)
		b := batches.Draw(t, "batch")
		cut := rapid.IntRange(0, b.Len()).Draw(t, "cut")
		checkCompact(t, b.Slice(cut, b.Len()))
		checkCompact(t, b.Slice(0, cut), b.Slice(cut, b.Len()), b)
	})
}

func TestCompactDropsSecrets(t *testing.T) {
	b := new(Batch)
	b.AddCommon([]byte("user"), []byte("SECRET overridden everywhere"))
	b.Add([]byte("SECRET dropped"))
	b.AddHeader([]byte("SECRET"), []byte("SECRET"))
	b.Add([]byte("kept SECRET"))
	b.AddHeader([]byte("user"), []byte("SECRET hidden"))
	b.AddHeader([]byte("user"), []byte("***"))
	b.Events[1].Body.Length = 4
	if out := checkCompact(t, b.Slice(1, 2)); string(out.Data) != "keptuser***" {
		t.Errorf("%q", out.Data)
	}
}

func TestCompactStoresCommonHeadersOnce(t *testing.T) {
	if out := checkCompact(t, example(), example()); len(out.Common) != 1 || bytes.Count(out.Data, []byte("dd")) != 1 {
		t.Errorf("%+v", out)
	}
}

func TestCompactOfTheMostHeadersPassesCheck(t *testing.T) {
	b := new(Batch)
	b.Add(nil)
	for i := range MaxHeaders {
		b.AddHeader([]byte("own"+strconv.Itoa(i)), nil)
		b.AddCommon([]byte("common"+strconv.Itoa(i)), nil)
		if _, err := b.Check(math.MaxInt); err != nil {
			b.Common, b.Events[0].HeaderCount = b.Common[:i], uint32(i)
			break
		}
	}
	checkCompact(t, b, example())
}
