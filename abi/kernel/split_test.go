package kernel

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/flumewasm/flumewasm/abi"
)

func split(t failer, data string, keysAndValues ...string) (lines []string, consumed int) {
	t.Helper()
	b := &abi.Batch{Data: []byte(data)}
	length, rest, err := b.ReadTable(apply(t, prepare(t, "split", keysAndValues...), b))
	if err != nil || len(rest) > 0 || len(b.Headers)+len(b.Common) > 0 || b.Position != 0 {
		t.Fatalf("the table is %+v with %q left: %v", b, rest, err)
	}
	for i, e := range b.Events {
		if e != (abi.Event{Body: e.Body, Origin: uint32(i)}) {
			t.Fatalf("event %d is %+v", i, e)
		}
		lines = append(lines, string(b.Body(i)))
	}
	return lines, int(length)
}

func TestSplit(t *testing.T) {
	long := strings.Repeat("x", 2<<20)
	for _, c := range []struct {
		data     string
		spec     []string
		want     []string
		consumed int
	}{
		{"", []string{"final", "true"}, nil, 0},
		{"a\r\nb\n\n\r\n", nil, []string{"a", "b", "", ""}, 8},
		{"a\nb\r", nil, []string{"a"}, 2},
		{"a\nb\r", []string{"final", "true"}, []string{"a", "b\r"}, 4},
		{"a\rb\r\r\n\xff\n", nil, []string{"a\rb\r", "\xff"}, 8},
		{"a\nb\nc", []string{"max_events", "2", "final", "true"}, []string{"a", "b"}, 4},
		{long + "\r\nb\n", nil, []string{long, "b"}, len(long) + 4},
		{"\x01\n\x00\x01\r\x00\n\x00b\x00\n", []string{"newline", "\n\x00"}, []string{"\x01\n\x00\x01"}, 8},
	} {
		if lines, consumed := split(t, c.data, c.spec...); !slices.Equal(lines, c.want) || consumed != c.consumed {
			t.Errorf("%.40q %q: %.40q and %d consumed", c.data, c.spec, lines, consumed)
		}
	}
}

func TestSplitAgreesWithAWalkOverCodeUnits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lf := rapid.SampledFrom([]string{"\n", "\n\x00", "\x00\n", "\n\x00\x00\x00", "\x00\x00\x00\n"}).Draw(t, "newline")
		cr, final := strings.ReplaceAll(lf, "\n", "\r"), rapid.Bool().Draw(t, "final")
		data := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{lf, cr, cr + lf, "\n", "\r", "\x00", "a"}), 0, 40).Draw(t, "data"), "")
		var want []string
		start := 0
		for at := 0; at < len(data); at += len(lf) {
			if strings.HasPrefix(data[at:], lf) {
				want, start = append(want, strings.TrimSuffix(data[start:at], cr)), at+len(lf)
			}
		}
		if final && start < len(data) {
			want, start = append(want, data[start:]), len(data)
		}
		if lines, consumed := split(t, data, "newline", lf, "final", strconv.FormatBool(final)); !slices.Equal(lines, want) || consumed != start {
			t.Fatalf("%q and %d consumed, want %q and %d", lines, consumed, want, start)
		}
	})
}
