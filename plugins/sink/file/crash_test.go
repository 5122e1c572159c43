package file

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hamba/avro/v2/ocf"

	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

// contents returns the bodies in each bucket's files, in the order of their names.
func (d *disk) contents(t *testing.T, isAvro bool) map[string][]string {
	buckets := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(d.files)) {
		data, bucket := d.files[name].data, name[:1]
		if strings.HasSuffix(name, ".tmp") || len(data) == 0 && (isAvro || strings.Contains(name, "-")) {
			t.Errorf("%s is stranded, with %d bytes", name, len(data))
		} else if isAvro {
			buckets[bucket] = append(buckets[bucket], avroBodies(t, data)...)
		} else {
			buckets[bucket] = append(buckets[bucket], strings.Fields(string(data))...)
		}
	}
	return buckets
}

func avroBodies(t *testing.T, data []byte) (bodies []string) {
	decoder, err := ocf.NewDecoder(bytes.NewReader(data))
	for err == nil && decoder.HasNext() {
		var record map[string]any
		if err = decoder.Decode(&record); err == nil {
			bodies = append(bodies, string(record["body"].([]byte)))
		}
	}
	if err != nil || decoder.Error() != nil {
		t.Fatalf("cannot read %q: %v", data, err)
	}
	return bodies
}

// deliverThroughFaults sends numbered events to three buckets, and returns what each got and should have.
func deliverThroughFaults(t *testing.T, seed uint64, options sdktest.Options) (got, want map[string][]string) {
	random := rand.New(rand.NewPCG(seed, 0))
	d := &disk{random: random, files: map[string]*node{}}
	options = maps.Clone(options)
	options["path"], options["batch_size"] = d.grant("{key}.log"), 1+random.IntN(12)
	sink, want := sdktest.NewSink(t, "file", options), map[string][]string{}
	for i := range 60 {
		key := string(rune('a' + random.IntN(3)))
		sink.Events = append(sink.Events, sdktest.Event{Body: strconv.Itoa(i), Headers: map[string]string{"key": key}})
		want[key] = append(want[key], strconv.Itoa(i))
	}
	for d.faultEvery = 40; len(sink.Events) > 0; {
		if sink.CommitErrors = nil; random.IntN(8) == 0 {
			sink.CommitErrors = append(make([]error, random.IntN(3)), errors.New("the channel's disk failed"))
		}
		d.mayFail = true
		for alive := d.survives(func() { _, _ = sink.Step() }); !alive; alive = d.survives(sink.Restart) { // after an error, the next step tries again
			d.mayFail, sink.CommitErrors = false, nil
		}
	}
	d.faultEvery, sink.CommitErrors = 0, nil
	if err := sink.Stop(); err != nil || len(sink.Rejected) > 0 {
		t.Fatalf("stopping gives %v, with %d events rejected", err, len(sink.Rejected))
	}
	if delete(sink.Cursor, numberKey); len(sink.Cursor) > 0 {
		t.Errorf("the cursor still has %q", sink.Cursor)
	}
	return d.contents(t, options["format"] == "avro"), want
}

var layouts = []sdktest.Options{
	{},
	{"max_open_files": 1},
	{"roll_count": 4},
	{"roll_size": "16B", "max_open_files": 2},
	{"format": "avro"},
	{"format": "avro", "roll_count": 5, "max_open_files": 2},
}

func forEachLayout(t *testing.T, durable bool, check func(t *testing.T, seed uint64, options sdktest.Options)) {
	for _, layout := range layouts {
		t.Run(fmt.Sprint(layout), func(t *testing.T) {
			options := maps.Clone(layout)
			options["@durable"] = durable
			for seed := range uint64(50) {
				if check(t, seed, options); t.Failed() {
					t.Fatalf("with seed %d", seed)
				}
			}
		})
	}
}

func TestEveryEventOnceAndInOrderThroughPowerCutsAndErrors(t *testing.T) {
	forEachLayout(t, true, func(t *testing.T, seed uint64, options sdktest.Options) {
		got, want := deliverThroughFaults(t, seed, options)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestWithoutAFileChannelNothingCommittedIsCutAndFilesStayReadable(t *testing.T) {
	forEachLayout(t, false, func(t *testing.T, seed uint64, options sdktest.Options) {
		got, want := deliverThroughFaults(t, seed, options)
		for bucket, bodies := range want {
			for _, body := range bodies {
				if !slices.Contains(got[bucket], body) {
					t.Errorf("%s is missing from %q", body, got[bucket])
				}
			}
		}
	})
}

func TestTheSimulatedDiskLosesWhatIsNotSynced(t *testing.T) {
	for seed := range uint64(100) {
		got, want := deliverThroughFaults(t, seed, sdktest.Options{"@durable": true, "sync": false})
		if len(got["a"]) < len(want["a"]) {
			return
		}
	}
	t.Error("no event was lost with sync = false")
}
