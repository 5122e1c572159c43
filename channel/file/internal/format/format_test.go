package format

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel/file/internal/index"
)

var testKeys = Keys{Active: "k", ByName: map[string][]byte{"k": make([]byte, 32)}}

// testCodec has a fixed salt, so that a fuzzer's inputs mean the same in every run.
func testCodec(t testing.TB, encrypted bool) *Codec {
	c := &Codec{Identity: Identity{Channel: "test", Segment: 1, salt: bytes.Repeat([]byte("salt"), saltSize/4)}}
	if encrypted {
		var err error
		if c.aead, _, err = c.derive(testKeys.ByName["k"]); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

type memoryFile []byte

func (f *memoryFile) WriteAt(p []byte, offset int64) (int, error) {
	*f = append(*f, make([]byte, max(0, int(offset)+len(p)-len(*f)))...)
	return copy((*f)[offset:], p), nil
}

func (f *memoryFile) add(c *Codec, sequence uint64, changes Changes, batches ...*abi.Batch) {
	var stored []Stored
	for _, b := range batches {
		stored = append(stored, Store(b))
	}
	var w Writer
	h := Header{Kind: Commit, Sequence: sequence}
	h.Measure(changes.Encode(), stored, c.aead != nil)
	w.Add(c, int64(len(*f)), h, changes.Encode(), stored)
	_ = w.Flush(f)
}

func scanAll(c *Codec, log []byte) (records []*Record, bad []Stretch) {
	s := c.Scan(bytes.NewReader(log), Stretch{0, int64(len(log))}, true)
	for r, _ := s.Next(); r != nil; r, _ = s.Next() {
		records = append(records, r)
	}
	return records, s.Bad
}

func describe(batches ...*abi.Batch) (events []string) {
	for _, b := range batches {
		for i := range b.Events {
			event := fmt.Sprintf("%q", b.Body(i))
			for key, value := range b.AllHeaders(i) {
				event += fmt.Sprintf(" %q=%q", key, value)
			}
			events = append(events, event)
		}
	}
	return events
}

func sampleBatch(bodies ...[]byte) *abi.Batch {
	var b abi.Batch
	b.AddCommon([]byte("host"), []byte("a"))
	for _, body := range bodies {
		b.Add(body)
		b.AddHeader([]byte("key"), []byte("value"))
	}
	return abi.Compact(&b)
}

var sampleChanges = Changes{index.Ranges{{From: 3, To: 5}, {From: 900, To: 901}}, []Cursor{{"owner", "key", []byte("value")}, {"owner", "gone", nil}}}

// drawBatch has spans that overlap and repeat, as a guest's may.
func drawBatch(t *rapid.T) *abi.Batch {
	b := &abi.Batch{Data: []byte("0123456789")}
	span := rapid.Custom(func(t *rapid.T) abi.Span {
		return abi.Span{Offset: rapid.Uint32Range(0, 3).Draw(t, "offset"), Length: rapid.Uint32Range(0, 2).Draw(t, "length")}
	})
	headers := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) abi.Header {
		return abi.Header{Key: span.Draw(t, "key"), Value: span.Draw(t, "value")}
	}), 0, 3)
	for _, body := range rapid.SliceOfN(span, 1, 6).Draw(t, "bodies") {
		own := headers.Draw(t, "own")
		b.Events = append(b.Events, abi.Event{Body: body, FirstHeader: uint32(len(b.Headers)), HeaderCount: uint32(len(own))})
		b.Headers = append(b.Headers, own...)
	}
	b.Common = headers.Draw(t, "common")
	return abi.Compact(b)
}

func TestRecordsRoundTrip(t *testing.T) {
	codecs, large := []*Codec{testCodec(t, false), testCodec(t, true)}, sampleBatch(make([]byte, worthOwnWrite))
	rapid.Check(t, func(t *rapid.T) {
		c, batches := codecs[rapid.IntRange(0, 1).Draw(t, "codec")], rapid.SliceOfN(rapid.Custom(drawBatch), 0, 3).Draw(t, "batches")
		if rapid.Bool().Draw(t, "large") {
			batches = slices.Insert(batches, len(batches)/2, large)
		}
		var log memoryFile
		log.add(c, 1, sampleChanges, batches...)
		records, bad := scanAll(c, log)
		if len(records) != 1 || bad != nil || !reflect.DeepEqual(records[0].Changes, sampleChanges) ||
			!slices.Equal(describe(records[0].Batches...), describe(batches...)) {
			t.Fatalf("got %+v and %v", records, bad)
		}
	})
}

func TestTableIsSmall(t *testing.T) {
	var b abi.Batch
	for range 1000 {
		b.Add(make([]byte, 200))
	}
	if table := Store(&b).table; len(table) > 2010 {
		t.Fatalf("%d bytes for 1000 events", len(table))
	}
}

func TestBodyCannotPoseAsARecord(t *testing.T) {
	c := testCodec(t, false)
	var inner, log memoryFile
	inner.add(c, 7, sampleChanges)
	log.add(c, 1, Changes{}, sampleBatch(inner))
	end := int64(len(log))
	log.add(c, 2, sampleChanges)
	log[10]++
	if records, bad := scanAll(c, log); len(records) != 1 || records[0].Sequence != 2 || !slices.Equal(bad, []Stretch{{0, end}}) {
		t.Fatalf("got %+v and %v", records, bad)
	}
}

// reseal gives the record at the start of log the checksums that its bytes call for.
func reseal(c *Codec, log []byte) {
	if len(log) < HeaderSize {
		return
	}
	changes := log[HeaderSize:][:min(int(le.Uint32(log[44:])), len(log)-HeaderSize)]
	batches := log[HeaderSize+len(changes):]
	le.PutUint32(log[52:], checksum(0, changes))
	le.PutUint32(log[56:], checksum(0, batches[:min(int(le.Uint32(log[48:])), len(batches))]))
	le.PutUint32(log[60:], c.headerSum(log, 0))
}

func TestEncryptionCatchesWhatChecksumsWouldPass(t *testing.T) {
	c := testCodec(t, true)
	var log memoryFile
	log.add(c, 5, sampleChanges, sampleBatch([]byte("body")))
	for i := range log {
		changed := bytes.Clone(log)
		changed[i] ^= 2
		reseal(c, changed)
		if records, _ := scanAll(c, changed); len(records) > 0 && !bytes.Equal(changed, log) {
			t.Fatalf("a change to byte %d went unnoticed", i)
		}
	}
}

func wantSpansInRange(t *testing.T, b *abi.Batch) {
	if _, err := b.Check(math.MaxInt); errors.Is(err, abi.Invalid) {
		t.Fatal(err)
	}
}

func FuzzLog(f *testing.F) {
	codecs := map[bool]*Codec{false: testCodec(f, false), true: testCodec(f, true)}
	for encrypted, c := range codecs {
		var log memoryFile
		log.add(c, 1, sampleChanges, sampleBatch([]byte("a"), []byte("b")), sampleBatch(nil))
		log.add(c, 2, sampleChanges)
		f.Add([]byte(log), encrypted)
	}
	f.Fuzz(func(t *testing.T, log []byte, encrypted bool) {
		log = bytes.Clone(log)
		reseal(codecs[encrypted], log) // or the fuzzer would never get past the checksums
		records, bad := scanAll(codecs[encrypted], log)
		var covered int64
		for _, r := range records {
			events := 0
			for _, b := range r.Batches {
				wantSpansInRange(t, b)
				events += b.Len()
			}
			if covered += r.Size(); events != int(r.Events) {
				t.Fatalf("%+v has %d events", r.Header, events)
			}
		}
		for _, stretch := range bad {
			covered += stretch.To - stretch.From
		}
		if h, _ := codecs[encrypted].decodeHeader(log, 0); h.Kind != Filler && covered != int64(len(log)) {
			t.Fatalf("records and damage cover %d of %d bytes", covered, len(log))
		}
	})
}

func FuzzStoredBatch(f *testing.F) {
	sample := Store(sampleBatch([]byte("one"), []byte("two")))
	f.Add(sample.table, sample.Batch.Data)
	f.Fuzz(func(t *testing.T, table, data []byte) {
		b, err := decodeBatch(table, data)
		if err != nil {
			return
		}
		wantSpansInRange(t, b)
		if again, err := decodeBatch(Store(b).table, data); err != nil || !reflect.DeepEqual(again, b) {
			t.Fatalf("%+v became %+v, %v", b, again, err)
		}
	})
}

func FuzzCheckpoint(f *testing.F) {
	run := index.Run{Range: index.Range{From: 5, To: 9}, Extent: index.Extent{Segment: 2, Offset: 1024, Length: 99, Dir: 1}, Bytes: 30, Time: 1e18}
	sample := &Checkpoint{Sequence: 4, Next: 9, Marks: map[uint8]Mark{1: {2, 2000}}, Runs: []index.Run{run}, Cursors: sampleChanges.Cursors}
	f.Add(sample.body())
	f.Fuzz(func(t *testing.T, body []byte) {
		c, err := decodeCheckpointBody(body)
		if err != nil {
			return
		}
		file, err := c.Encode("id", testKeys)
		again, id, decodeErr := DecodeCheckpoint(file, testKeys)
		if err != nil || decodeErr != nil || id != "id" || !reflect.DeepEqual(again, c) {
			t.Fatalf("%+v became %+v, %v, %v", c, again, err, decodeErr)
		}
	})
}

func FuzzLabel(f *testing.F) {
	f.Add(Manifest{"id", 1, 3, 0, index.Ranges{{From: 1, To: 4}}}.Label()[labelFields:40])
	f.Add(testCodec(f, false).Label()[labelFields:80])
	f.Fuzz(func(t *testing.T, fields []byte) {
		if m, err := DecodeManifest(encodeLabel(manifestMagic, fields)); err == nil {
			if again, err := DecodeManifest(m.Label()); err != nil || !reflect.DeepEqual(again, m) {
				t.Fatalf("%+v became %+v, %v", m, again, err)
			}
		}
		if id, err := DecodeIdentity(encodeLabel(logMagic, fields)); err == nil {
			if again, err := DecodeIdentity(id.Label()); err != nil || !reflect.DeepEqual(again, id) {
				t.Fatalf("%+v became %+v, %v", id, again, err)
			}
		}
	})
}
