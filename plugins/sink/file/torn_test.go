package file

import (
	"bytes"
	"compress/gzip"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/flumewasm/flumewasm/plugins/internal/avro"
	"github.com/flumewasm/flumewasm/plugins/internal/layout"
)

// sampleUnits has a file of each kind, in the pieces after which it is whole.
func sampleUnits(t testing.TB) map[string][][]byte {
	marker := []byte("sixteen bytes...")
	units := map[string][][]byte{layout.AvroPrefix + "null": {append(avro.AppendHeader(nil, "null"), marker...)}}
	for _, text := range []string{"a\n", strings.Repeat("x", 300_000), strings.Repeat("a longer line\n", 30)} {
		var member, frame bytes.Buffer
		gzipper := gzip.NewWriter(&member)
		zstder, _ := zstd.NewWriter(&frame)
		_, _ = gzipper.Write([]byte(text)) // Close has the error
		_, _ = zstder.Write([]byte(text))
		if gzipper.Close() != nil || zstder.Close() != nil {
			t.Fatal("cannot compress")
		}
		units[layout.Gzip] = append(units[layout.Gzip], layout.AppendSized(nil, member.Bytes()))
		units[layout.Zstd] = append(units[layout.Zstd], frame.Bytes())
		units[layout.AvroPrefix+"null"] = append(units[layout.AvroPrefix+"null"], avro.AppendBlock(nil, 1, []byte(text[:min(len(text), 200)]), marker))
	}
	return units
}

func keep(kind string, file []byte) int {
	size := int64(len(file))
	return int(walkUnits(kind, 0, size, func(at int64) []byte { return file[min(at, size):min(at+256, size)] }))
}

func TestATornUnitIsFoundWhereverItEnds(t *testing.T) {
	for kind, units := range sampleUnits(t) {
		var whole []byte
		for _, unit := range units {
			for cut := range len(unit) {
				if got := keep(kind, slices.Concat(whole, unit[:cut])); got != len(whole) {
					t.Fatalf("%s, cut at %d+%d: kept %d bytes", kind, len(whole), cut, got)
				}
			}
			whole = append(whole, unit...)
		}
		if got := keep(kind, append(whole, make([]byte, 4096)...)); got != len(whole) {
			t.Errorf("%s, with zeros behind %d bytes: kept %d", kind, len(whole), got)
		}
		if file := append(whole, "a stranger's line\n"...); keep(kind, file) != len(file) {
			t.Errorf("%s: a stranger's bytes were cut", kind)
		}
	}
}

func FuzzWholeUnitsAreKeptWhateverFollows(f *testing.F) {
	units := sampleUnits(f)
	for _, sample := range units {
		f.Add(sample[1])
	}
	f.Fuzz(func(t *testing.T, tail []byte) {
		for kind, sample := range units {
			if got := keep(kind, slices.Concat(sample[0], tail)); got < len(sample[0]) || got > len(sample[0])+len(tail) {
				t.Fatalf("%s: kept %d of %d+%d bytes", kind, got, len(sample[0]), len(tail))
			}
		}
	})
}
