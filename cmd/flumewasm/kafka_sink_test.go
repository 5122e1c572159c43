package main_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/flumewasm/flumewasm/internal/agenttest"
)

// kafkaSinkAgent returns a folder whose agent listens for events at address, and writes dead letters to dead.log.
func kafkaSinkAgent(k *kafkaBrokers, options string) (f *agenttest.Folder, address string) {
	address = agenttest.FreeAddress(k.t)
	return agenttest.New(k.t, k.config(`
source "http" "in" {
  listen   = "`+address+`"
  channels = [channel.main]
}
channel "memory" "main" {}
channel "memory" "dead" {}
sink "file" "dead" {
  channel  = channel.dead
  path     = "dead.log"
  template = "{id} {dead_letter_reason}"
}
sink "kafka" "out" {
  channel     = channel.main
  dead_letter = channel.dead
  max_backoff = "200ms"
  SERVERS
  `+options+`
}`)), address
}

func (k *kafkaBrokers) post(address string, events []string) {
	k.t.Helper()
	response, err := http.Post("http://"+address, "application/json", strings.NewReader("["+strings.Join(events, ",")+"]"))
	k.must(err)
	k.must(response.Body.Close())
	if response.StatusCode != http.StatusOK {
		k.t.Fatal(response.Status)
	}
}

func kafkaEvents(from, to int) (events []string) {
	for _, line := range channelLines(from, to) {
		events = append(events, kafkaEvent(line))
	}
	return events
}

// kafkaDeliver passes events through a sink, and returns the dead letters.
func kafkaDeliver(k *kafkaBrokers, options string, events ...string) []string {
	k.t.Helper()
	f, address := kafkaSinkAgent(k, options)
	f.Write("agent.hcl", f.Read("agent.hcl")+"\nagent { drain_timeout = \"80s\" }")
	agent := f.Start()
	k.post(address, events)
	agent.Stop()
	return kafkaSorted(f.Lines("dead.log"))
}

func kafkaDead(t *testing.T, dead []string, want ...string) {
	t.Helper()
	if len(dead) != len(want) {
		t.Fatalf("the dead letters are %q, want %q", dead, want)
	}
	for i, line := range dead {
		if id, reason, _ := strings.Cut(want[i], " "); !strings.HasPrefix(line, id+" ") || !strings.Contains(line, reason) {
			t.Errorf("a dead letter is %q, want %q", line, want[i])
		}
	}
}

func TestKafkaSinkFillsTopicKeyHeadersAndPartition(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	k.Create(k.name+"-web", 3, nil)
	k.Create(k.name+"-db", 3, nil)
	dead := kafkaDeliver(k, `topic = "NAME-{app}"
  key = "{user}"
  headers = { from = "{host}", fixed = "yes" }
  timestamp_header = "at"
  partition_id_header = "lane"`,
		kafkaEvent("one", "app", "web", "user", "{app} %Y ../é", "host", "a", "at", "1700000000123", "lane", "2"),
		kafkaEvent("x", "id", "1", "app", "../db"),
		kafkaEvent("x", "id", "2", "app", "web", "lane", "left"),
		kafkaEvent("x", "id", "3", "app", "web", "lane", "3"),
		kafkaEvent("", "app", "db", "at", "1700000000456", "lane", "0"))
	agenttest.SameLines(t, k.read("-web", "%p|%k|%h|%T|%s"), []string{"2|{app} %Y ../é|fixed=yes,from=a|1700000000123|one"})
	agenttest.SameLines(t, k.read("-db", "%p|%K|%h|%T|%S"), []string{"0|-1|fixed=yes|1700000000456|0"})
	kafkaDead(t, dead, "1 must be 1 to 249 letters", "2 lane is not the number of a partition", "3 no such partition")
}

func TestKafkaSinkPartitionsKeysAsJavaDoes(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	k.Create(k.name, 5, nil)
	k.Create(k.name+"-peer", 5, nil)
	var events, lines []string
	for i := range 40 {
		events, lines = append(events, kafkaEvent("v", "key", fmt.Sprint("user", i))), append(lines, fmt.Sprint("user", i, ":v"))
	}
	kafkaDead(t, kafkaDeliver(k, `topic = "NAME"`+"\ncompression_type = \"zstd\"", events...))
	k.write("-peer", lines, "-K:", "-X", "partitioner=murmur2")
	agenttest.SameLines(t, kafkaSorted(k.read("", "%k %p %s")), kafkaSorted(k.read("-peer", "%k %p %s")))
}

func TestKafkaSinkRejectsOnlyTheOversizeRecords(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	k.Create(k.name, 1, map[string]*string{"max.message.bytes": new("5000")})
	noise := func(size int) (text string) {
		for len(text) < size {
			text += rand.Text()
		}
		return text[:size]
	}
	var events, want []string
	for i := range 60 {
		if size := map[int]int{10: 9000, 20: 16380, 30: 20000}[i]; size > 0 {
			events = append(events, kafkaEvent(noise(size), "id", fmt.Sprint(i)))
		}
		want = append(want, noise(200))
		events = append(events, kafkaEvent(want[i]))
	}
	dead := kafkaDeliver(k, `topic = "NAME"`+"\nmax_message_size = \"16KiB\"", events...)
	kafkaDead(t, dead, "10 MESSAGE_TOO_LARGE", "20 MESSAGE_TOO_LARGE", "30 max_message_size is 16384")
	agenttest.SameLines(t, k.read("", "%s"), want)
}

func TestKafkaSinkRejectsAnEventWhoseTopicIsMissingOrKafkasOwn(t *testing.T) {
	t.Parallel()
	k := fakeKafka(t, kfake.SeedTopics(1, "logs"))
	dead := kafkaDeliver(k, `topic = "{to}"`, kafkaEvent("x", "id", "1", "to", "absent"), kafkaEvent("x", "id", "2", "to", "__consumer_offsets"), kafkaEvent("kept", "to", "logs"))
	kafkaDead(t, dead, "1 does not exist", "2 Kafka's own")
	agenttest.SameLines(t, k.read("", "%s"), []string{"kept"})
}

func TestKafkaSinkWaitsForItsOwnTopic(t *testing.T) {
	t.Parallel()
	k := fakeKafka(t)
	f, address := kafkaSinkAgent(k, `topic = "NAME"`)
	agent := f.Start()
	k.post(address, kafkaEvents(0, 10))
	agent.WaitLog("does not exist")
	k.Create(k.name, 1, nil)
	agent.WaitLog("works again")
	agent.Stop()
	agenttest.SameLines(t, k.read("", "%s"), channelLines(0, 10))
	kafkaDead(t, f.Lines("dead.log"))
}

func TestKafkaSinkOutlastsItsBrokers(t *testing.T) {
	t.Parallel()
	k := fakeKafka(t, kfake.SeedTopics(4, "logs"), kfake.DataDir(t.TempDir()))
	f, address := kafkaSinkAgent(k, `topic = "NAME"`+"\ntimeout = \"2s\"\nbatch_size = 100")
	var requests, weak atomic.Int32
	k.ControlKey(int16(kmsg.Produce), func(r kmsg.Request) (kmsg.Response, error, bool) {
		if r.(*kmsg.ProduceRequest).Acks != -1 {
			weak.Add(1)
		}
		if requests.Add(1) <= 10 {
			return nil, nil, false
		}
		k.KeepControl()
		return nil, nil, true // no answer, so that the brokers stop with records in flight
	})
	agent := f.Start()
	k.post(address, kafkaEvents(0, 5000))
	agenttest.Eventually(t, "the stream to be under way", func() bool { return requests.Load() > 10 })
	k.Close()
	agent.WaitLog("connection refused")
	k.post(address, kafkaEvents(5000, 6000))
	if k.Start(); weak.Load() > 0 {
		t.Error("a request did not ask for all in-sync replicas")
	}
	agenttest.Eventually(t, "every event", func() bool { return len(kafkaDistinct(k.read("", "%s"))) >= 6000 })
	agent.Stop()
	agenttest.SameLines(t, kafkaDistinct(k.read("", "%s")), kafkaSorted(channelLines(0, 6000)))
	kafkaDead(t, f.Lines("dead.log"))
}

func TestKafkaSinkRepeatsNothingWhileOnePartitionFails(t *testing.T) {
	t.Parallel()
	k := fakeKafka(t, kfake.SeedTopics(2, "logs"))
	k.must(k.MoveTopicPartition("logs", 0, 0))
	k.must(k.MoveTopicPartition("logs", 1, 1))
	var refusals atomic.Int32
	k.ControlKey(int16(kmsg.Produce), func(r kmsg.Request) (kmsg.Response, error, bool) {
		if k.CurrentNode() != 1 || refusals.Add(1) > 3 {
			return nil, nil, false
		}
		k.KeepControl()
		topic, response := r.(*kmsg.ProduceRequest).Topics[0], r.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{Topic: topic.Topic, TopicID: topic.TopicID,
			Partitions: []kmsg.ProduceResponseTopicPartition{{Partition: 1, ErrorCode: kerr.UnknownServerError.Code}}}}
		return response, nil, true
	})
	kafkaDead(t, kafkaDeliver(k, `topic = "NAME"`+"\npartition_id_header = \"p\"", kafkaEvent("a", "p", "0"), kafkaEvent("b", "p", "1"), kafkaEvent("c", "p", "0")))
	if got := kafkaSorted(k.read("", "%s")); !slices.Equal(got, []string{"a", "b", "c"}) || refusals.Load() < 4 {
		t.Errorf("the topic has %q after %d requests for the partition", got, refusals.Load())
	}
}
