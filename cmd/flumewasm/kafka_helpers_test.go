package main_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/flumewasm/flumewasm/internal/agenttest"
	"github.com/flumewasm/flumewasm/internal/testtool"
)

// kafkaBrokers is a cluster, in which a test keeps to the topics and groups that begin with name.
type kafkaBrokers struct {
	*kfake.Cluster // nil for a real one
	t              *testing.T
	options        []kfake.Opt
	servers        []string
	name           string
}

// newKafka returns the cluster that KAFKA_BROKERS names, or else a fake one.
func newKafka(t *testing.T) *kafkaBrokers {
	if servers := os.Getenv("KAFKA_BROKERS"); servers != "" {
		return &kafkaBrokers{t: t, servers: strings.Split(servers, ","), name: "flumewasm-test-" + rand.Text()}
	}
	return fakeKafka(t)
}

func fakeKafka(t *testing.T, options ...kfake.Opt) *kafkaBrokers {
	k := &kafkaBrokers{t: t, options: append(options, kfake.NumBrokers(3), kfake.GroupMinSessionTimeout(0)), name: "logs"}
	k.start()
	t.Cleanup(func() { k.Close() })
	return k
}

// start brings the brokers up, on the ports that they had before.
func (k *kafkaBrokers) start() {
	options, ports := k.options, []int(nil)
	for _, server := range k.servers {
		_, text, _ := net.SplitHostPort(server)
		port, _ := strconv.Atoi(text)
		ports = append(ports, port)
	}
	if ports != nil {
		options = append(options, kfake.Ports(ports...))
	}
	agenttest.Eventually(k.t, "the brokers' ports", func() bool {
		cluster, err := kfake.NewCluster(options...)
		if err == nil {
			k.Cluster, k.servers = cluster, cluster.ListenAddrs()
		}
		return err == nil
	})
}

func (k *kafkaBrokers) must(err error) {
	k.t.Helper()
	if err != nil {
		k.t.Fatal(err)
	}
}

func (k *kafkaBrokers) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(k.servers...))...)
	k.must(err)
	k.t.Cleanup(client.Close)
	return client
}

func (k *kafkaBrokers) create(suffix string, partitions int32, settings map[string]*string) {
	admin := kadm.NewClient(k.client())
	_, err := admin.CreateTopic(k.t.Context(), partitions, -1, settings, k.name+suffix)
	k.must(err)
	if k.Cluster == nil {
		k.t.Cleanup(func() {
			_, err := admin.DeleteTopic(context.WithoutCancel(k.t.Context()), k.name+suffix)
			k.must(err)
		})
	}
}

// config fills in SERVERS and NAME.
func (k *kafkaBrokers) config(text string) string {
	list, _ := json.Marshal(k.servers)
	return strings.NewReplacer("SERVERS", "servers = "+string(list), "NAME", k.name).Replace(text)
}

func (k *kafkaBrokers) kcat(input string, args ...string) string {
	k.t.Helper()
	ctx, cancel := context.WithTimeout(k.t.Context(), agenttest.Patience)
	defer cancel()
	var log strings.Builder
	cmd := exec.CommandContext(ctx, testtool.Need(k.t, "kcat"), append([]string{"-b", strings.Join(k.servers, ",")}, args...)...)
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
