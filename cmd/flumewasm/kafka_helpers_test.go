package main_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/flumewasm/flumewasm/internal/agenttest"
	"github.com/flumewasm/flumewasm/internal/testtool"
	"github.com/flumewasm/flumewasm/internal/testtool/kafkacluster"
)

// kafkaBrokers is a cluster, in which a test keeps to the topics and groups that begin with name.
type kafkaBrokers struct {
	*kafkacluster.Cluster
	t    *testing.T
	name string
}

func newKafka(t *testing.T) *kafkaBrokers {
	return &kafkaBrokers{kafkacluster.New(t), t, kafkacluster.UniqueName()}
}

func fakeKafka(t *testing.T, options ...kfake.Opt) *kafkaBrokers {
	return &kafkaBrokers{kafkacluster.Fake(t, options...), t, "logs"}
}

func (k *kafkaBrokers) must(err error) {
	k.t.Helper()
	if err != nil {
		k.t.Fatal(err)
	}
}

// config fills in SERVERS and NAME.
func (k *kafkaBrokers) config(text string) string {
	list, _ := json.Marshal(k.Servers)
	return strings.NewReplacer("SERVERS", "servers = "+string(list), "NAME", k.name).Replace(text)
}

func (k *kafkaBrokers) kcat(input string, args ...string) string {
	k.t.Helper()
	ctx, cancel := context.WithTimeout(k.t.Context(), agenttest.Patience)
	defer cancel()
	var log strings.Builder
	cmd := exec.CommandContext(ctx, testtool.Need(k.t, "kcat"), append([]string{"-b", strings.Join(k.Servers, ",")}, args...)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &log
	output, err := cmd.Output()
	if err != nil {
		k.t.Fatalf("kcat: %v\n%s", err, log.String())
	}
	return string(output)
}

func (k *kafkaBrokers) write(suffix string, lines []string, args ...string) {
	k.t.Helper()
	k.kcat(channelText(lines), append(args, "-P", "-t", k.name+suffix)...)
}

// read returns a line for each record of a topic, in kcat's format.
func (k *kafkaBrokers) read(suffix, format string) []string {
	k.t.Helper()
	lines := strings.Split(k.kcat("", "-C", "-e", "-q", "-Z", "-X", "fetch.wait.max.ms=20", "-t", k.name+suffix, "-f", format+`\n`), "\n")
	return lines[:len(lines)-1]
}

// committed returns the sum of the offsets of the group NAME.
func (k *kafkaBrokers) committed(admin *kadm.Client) (sum int64) {
	offsets, _ := admin.FetchOffsets(k.t.Context(), k.name) // a group that has never committed is not found
	offsets.Each(func(o kadm.OffsetResponse) { sum += max(o.At, 0) })
	return sum
}

func kafkaSorted(lines []string) []string { return slices.Sorted(slices.Values(lines)) }

func kafkaDistinct(lines []string) []string { return slices.Compact(kafkaSorted(lines)) }

func kafkaEvent(body string, headers ...string) string {
	fields := map[string]string{}
	for pair := range slices.Chunk(headers, 2) {
		fields[pair[0]] = pair[1]
	}
	line, _ := json.Marshal(map[string]any{"headers": fields, "body": body})
	return fmt.Sprintf("%s\n", line)
}
