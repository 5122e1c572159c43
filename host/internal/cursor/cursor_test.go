package cursor

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"pgregory.net/rapid"

	"github.com/flumewasm/flumewasm/abi"
)

type keys = map[string][]byte

var sampleKeys = keys{"/var/log/a.log": {0, 1, 0xff}, "next": []byte("42")}

// sample is a file of format 1. It must never change.
const sample = "testdata/v1.cursor"

func read(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t rapid.TB, path string) *File {
	t.Helper()
	f, err := Open(path, zap.NewNop())
	must(t, err)
	return f
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want %q", err, text)
	}
}

func TestTheFormatIsFrozen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "folder", "cursor")
	f := open(t, path)
	f.Apply(sampleKeys)
	must(t, f.Close())
	if got := read(t, path); !bytes.Equal(got, read(t, sample)) {
		t.Fatalf("wrote %q", got)
	}
	f = open(t, path)
	defer f.Close()
	if !maps.EqualFunc(f.Keys(), sampleKeys, bytes.Equal) {
		t.Errorf("read %q", f.Keys())
	}
}

func TestEveryCutAndFlippedBitIsFound(t *testing.T) {
	good, path := read(t, sample), filepath.Join(t.TempDir(), "cursor")
	for i := range good {
		must(t, os.WriteFile(path, good[:i], 0o600))
		_, err := Open(path, zap.NewNop())
		wantError(t, err, path+": it is damaged")
		for bit := range 8 {
			flipped := slices.Clone(good)
			flipped[i] ^= 1 << bit
			if (&File{keys: keys{}}).decode(flipped) == nil {
				t.Errorf("bit %d of byte %d went unnoticed", bit, i)
			}
		}
	}
	good[len(magic)] = 2
	wantError(t, new(File).decode(good), "format 2, and this agent reads up to 1; upgrade")
}

func TestAnUnusedCursorTouchesNoDisk(t *testing.T) {
	dir := t.TempDir()
	f := open(t, filepath.Join(dir, "data", "cursor"))
	f.Apply(nil)
	must(t, f.Close())
	if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil {
		t.Errorf("found %v, %v", entries, err)
	}
}

func TestOneAgentAtATime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cursor")
	first, early := open(t, path), open(t, path)
	defer first.Close()
	first.Apply(sampleKeys)
	must(t, first.Save())
	_, err := Open(path, zap.NewNop())
	wantError(t, err, "another agent")
	early.Apply(keys{"next": []byte("1")})
	wantError(t, early.Close(), "another agent")
	if !bytes.Equal(read(t, path), read(t, sample)) {
		t.Error("the second agent changed the file")
	}
}

func TestAFailedSaveIsLoggedAndMadeUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "cursor")
		core, logs := observer.New(zap.ErrorLevel)
		f, err := Open(path, zap.New(core))
		must(t, err)
		must(t, os.Mkdir(path+".next", 0o700))
		f.Apply(sampleKeys)
		time.Sleep(2 * saveDelay) // on synctest's clock
		if logs.FilterMessageSnippet("may repeat").Len() != 1 {
			t.Errorf("logged %v", logs.All())
		}
		must(t, os.Remove(path+".next"))
		must(t, f.Close())
		if !bytes.Equal(read(t, path), read(t, sample)) {
			t.Error("Close did not save it")
		}
	})
}

func TestTheLimitCountsWhatStays(t *testing.T) {
	f := open(t, filepath.Join(t.TempDir(), "cursor"))
	defer f.Close()
	full := make([]byte, abi.MaxCursorBytes-1)
	must(t, f.Check(keys{"a": full}))
	f.Apply(keys{"a": full})
	if err := f.Check(keys{"b": {1}}); !errors.Is(err, abi.TooLarge) {
		t.Errorf("got %v", err)
	}
	must(t, f.Check(keys{"a": nil, "b": full}))
	f.Apply(keys{"a": nil})
}

func size(k keys) (total int) {
	for key, value := range k {
		total += len(key) + len(value)
	}
	return total
}

func TestItIsAMapThatSurvivesReopening(t *testing.T) {
	changes := rapid.MapOf(rapid.SampledFrom([]string{"a", "b", "\x00\xff"}), rapid.SliceOfN(rapid.Byte(), 0, 2))
	rapid.Check(t, func(rt *rapid.T) {
		path, want := filepath.Join(t.TempDir(), "cursor"), keys{}
		f := open(rt, path)
		for _, change := range rapid.SliceOfN(changes, 1, 8).Draw(rt, "changes") {
			f.Apply(change)
			maps.Copy(want, change)
		}
		maps.DeleteFunc(want, func(_ string, value []byte) bool { return len(value) == 0 })
		must(rt, f.Close())
		reopened := open(rt, path)
		defer reopened.Close()
		for _, f := range []*File{f, reopened} {
			if !maps.EqualFunc(f.Keys(), want, bytes.Equal) || f.bytes != size(want) {
				rt.Fatalf("got %q, counted as %d bytes; want %q", f.Keys(), f.bytes, want)
			}
		}
	})
}

func FuzzDecode(f *testing.F) {
	good := read(f, sample)
	f.Add(good)
	f.Add(append(slices.Clone(good), good[headerSize:]...))
	f.Add([]byte(abi.Pairs(slices.Clone(good)).Add("empty", nil)))
	f.Fuzz(func(t *testing.T, content []byte) {
		if content = slices.Clone(content); len(content) >= headerSize { // or the checksum would hide the rest of the decoder
			binary.LittleEndian.PutUint32(content[headerSize-4:], crc32.Checksum(content[headerSize:], castagnoli))
		}
		file := &File{keys: keys{}}
		if file.decode(content) == nil && (file.bytes != size(file.keys) || len(file.encode()) != len(content)) {
			t.Errorf("decoded %q, counted as %d bytes", file.keys, file.bytes)
		}
	})
}
