package main_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/flumewasm/flumewasm/internal/agenttest"
	"github.com/flumewasm/flumewasm/internal/testtool/certs"
)

func TestKafkaSpeaksFlumesEventFormat(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	k.Create(k.name, 1, nil)
	kafkaDead(t, kafkaDeliver(k, "topic = \"NAME\"\nuse_flume_event_format = true", kafkaEvent("hi", "timestamp", "7")))
	agenttest.SameLines(t, k.read("", "%s"), []string{"\x02\x12timestamp\x027\x00\x04hi"})
	k.write("", []string{"plain text"})
	f := agenttest.New(t, kafkaSourceConfig(k, kafkaTopics+"use_flume_event_format = true", "{timestamp} {body}"))
	agenttest.Contains(t, f.Once().Log(), "offset 1 of partition 0", "not an event in Flume's format")
	agenttest.SameLines(t, f.Lines("out.log"), []string{"7 hi", k.read("", "%T %s")[1]})
}

func TestKafkaLogsInOverTLS(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	k := fakeKafka(t, kfake.SeedTopics(1, "logs"), kfake.TLS(certs.New(t, dir).Config("broker")), kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "me", "hunter2"))
	login := "tls {\nca_file = \"" + dir + "/ca.pem\"\n}\nsasl {\nmechanism = \"SCRAM-SHA-512\"\nusername = \"me\"\npassword = \"hunter2\"\n}\n"
	kafkaDead(t, kafkaDeliver(k, login+`topic = "NAME"`, kafkaEvent("private")))
	f := agenttest.New(t, kafkaSourceConfig(k, strings.Replace(login, "hunter2", "hunter3", 1)+kafkaTopics, "{body}"))
	if log := f.Run("run", "--once").Fails("SASL").Log(); strings.Contains(log, "hunter") {
		t.Error("the log has the password")
	}
	f.Write("agent.hcl", kafkaSourceConfig(k, login+kafkaTopics, "{body}"))
	f.Once()
	agenttest.SameLines(t, f.Lines("out.log"), []string{"private"})
}

func TestKafkaOptionsAreChecked(t *testing.T) {
	t.Parallel()
	const source, sink = "source \"kafka\" \"x\" {\nchannels = [channel.c]\n", "sink \"kafka\" \"x\" {\nchannel = channel.c\n"
	const servers = "servers = [\"127.0.0.1:9092\"]\n" // validate connects to nothing
	var config string
	var want []string
	for block, message := range map[string]string{
		source + servers:                               "one of topics and topics_regex",
		source + servers + `topics = ["a,b"]`:          `"a,b" must be 1 to 249`,
		source + servers + `topics_regex = "a)|(b"`:    "unexpected )",
		sink + "servers = [\"a\"]\ntopic = \"t\"":      `"a" is not one "host:port"`,
		sink + servers + `topic = "a/{b}"`:             `"a/{b}" must give`,
		sink + servers + `topic = "%%{b}"`:             "without the percent sign",
		sink + servers + "topic = \"t\"\nkey = \"{k\"": "no } after",
	} {
		config, want = config+strings.Replace(block, `"x"`, `"`+strings.Repeat("x", len(want)+1)+`"`, 1)+"\n}\n", append(want, message)
	}
	agenttest.New(t, config+`channel "memory" "c" {}`).Run("validate").Fails(want...)
}
