package kafka

import (
	"maps"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel/internal/remote/remotetest"
	"github.com/flumewasm/flumewasm/internal/testtool"
)

// flumeEvent is { headers: {"host": "a"}, body: "hello" } by the rules of the Avro specification.
const flumeEvent = "\x02\x08host\x02a\x00\x0ahello"

// eventOf returns the headers of event i, with its body under "".
func eventOf(b *abi.Batch, i int) map[string]string {
	event := map[string]string{"": string(b.Body(i))}
	for key, value := range b.AllHeaders(i) {
		event["."+string(key)] = string(value)
	}
	return event
}

func wantEvent(t *testing.T, b *abi.Batch, i int, want map[string]string) {
	t.Helper()
	if got := eventOf(b, i); !maps.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func kcat(t *testing.T, config Config, input string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testtool.Need(t, "kcat"), append(args, "-b", strings.Join(config.Servers, ","), "-t", config.Topic)...)
	var problems strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &problems
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("kcat: %v\n%s", err, &problems)
	}
	return string(output)
}

func TestAnotherClientReadsWhatWasPut(t *testing.T) {
	brokers := newBrokers(t)
	for flume, want := range map[bool]string{true: "|" + flumeEvent + "|\nk|\x02\x06key\x02k\x00\x00|\n", false: "|hello|host=a\nk||\n"} {
		config := brokers.newTopic(1, nil)
		config.ParseAsFlumeEvent = flume
		var b abi.Batch
		b.Add([]byte("hello"))
		b.AddHeader([]byte("host"), []byte("a"))
		b.Add(nil)
		b.AddHeader([]byte("key"), []byte("k"))
		tx := open(t, config).Begin()
		must(t, tx.Put(abi.Compact(&b)))
		remotetest.Commit(t, tx)
		if got := kcat(t, config, "", "-C", "-c", "2", "-f", `%k|%s|%h\n`); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTakesWhatAnotherClientWrote(t *testing.T) {
	config := newBrokers(t).newTopic(1, nil)
	kcat(t, config, "k:"+flumeEvent+";k:a plain line", "-P", "-D", ";", "-K", ":", "-H", "zone=b")
	core, logs := observer.New(zap.WarnLevel)
	config.Logger = zap.New(core)
	b := remotetest.Take(t, open(t, config).Begin(), 2)
	wantEvent(t, b, 0, map[string]string{"": "hello", ".host": "a", ".key": "k", ".zone": "b"})
	wantEvent(t, b, 1, map[string]string{"": "a plain line", ".key": "k", ".zone": "b"})
	if logs.FilterField(zap.Int64("offset", 1)).FilterField(zap.Error(errNotFlume)).Len() != 1 {
		t.Fatalf("the log is %v", logs.All())
	}

	config.ParseAsFlumeEvent, config.GroupID = false, config.GroupID+"-raw"
	wantEvent(t, remotetest.Take(t, open(t, config).Begin(), 1), 0, map[string]string{"": flumeEvent, ".key": "k", ".zone": "b"})
}

func TestAvroMapsMayComeInBlocks(t *testing.T) {
	var b abi.Batch
	must(t, (&decoder{flume: true}).decode(&b, &kgo.Record{Value: []byte("\x01\x08\x02a\x021\x02\x02b\x022\x00\x02x")}))
	wantEvent(t, &b, 0, map[string]string{"": "x", ".a": "1", ".b": "2"})
}

func TestMostHeadersSurviveAndMoreAreReported(t *testing.T) {
	for _, flume := range []bool{true, false} {
		var in, out abi.Batch
		in.Add([]byte("body"))
		in.AddHeader([]byte(keyHeader), []byte("k"))
		for i := 1; i < abi.MaxHeaders; i++ {
			in.AddHeader([]byte(strconv.Itoa(i)), nil)
		}
		var r kgo.Record
		(&encoder{flume: flume}).encode(&r, &in, 0)
		must(t, (&decoder{flume: flume}).decode(&out, &r))
		wantEvent(t, &out, 0, eventOf(&in, 0))
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: "one more"})
		if err := (&decoder{flume: flume}).decode(&out, &r); err == nil || len(out.Own(1)) != abi.MaxHeaders {
			t.Fatalf("got %d headers, and the error %v", len(out.Own(1)), err)
		}
	}
}

func FuzzRecord(f *testing.F) {
	for _, seed := range []string{flumeEvent, flumeEvent + "x", "", "\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01", "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x00\x00\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		var first, second abi.Batch
		d, again := decoder{flume: true}, new(kgo.Record)
		_ = d.decode(&first, &kgo.Record{Value: value})
		if _, err := first.Check(1 << 30); err != nil || first.Len() != 1 || d.failed && string(first.Body(0)) != string(value) {
			t.Fatalf("got %+v, %v", first, err)
		}
		(&encoder{flume: true}).encode(again, &first, 0)
		must(t, d.decode(&second, again))
		wantEvent(t, &second, 0, eventOf(&first, 0))
	})
}
