package kafka

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"github.com/flumewasm/flumewasm/channel/internal/remote/remotetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	opener = remotetest.Opener[Config](Open)
	open   = opener.Open
	must   = remotetest.Must
)

type brokers struct {
	*kfake.Cluster // nil for a real one
	servers        []string
}

// newBrokers returns the cluster that KAFKA_BROKERS names, or else a fake one.
func newBrokers(t testing.TB) *brokers {
	if servers := os.Getenv("KAFKA_BROKERS"); servers != "" {
		parallel(t)
		return &brokers{servers: strings.Split(servers, ",")}
	}
	return fakeBrokers(t)
}

func fakeBrokers(t testing.TB, options ...kfake.Opt) *brokers {
	parallel(t)
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(3))...)
	must(t, err)
	t.Cleanup(cluster.Close)
	return &brokers{cluster, cluster.ListenAddrs()}
}

func (b *brokers) client(t testing.TB, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.servers...))...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

func (b *brokers) config(topic string) Config {
	config := DefaultConfig()
	config.Servers, config.Topic, config.GroupID = b.servers, topic, topic
	return config
}

func (b *brokers) newTopic(t testing.TB, partitions int32, settings map[string]*string) Config {
	admin, topic := kadm.NewClient(b.client(t)), "flumewasm-test-"+rand.Text()
	_, err := admin.CreateTopic(t.Context(), partitions, -1, settings, topic)
	must(t, err)
	if b.Cluster == nil {
		t.Cleanup(func() {
			_, err := admin.DeleteTopic(context.WithoutCancel(t.Context()), topic)
			must(t, err)
		})
	}
	return b.config(topic)
}

func parallel(t testing.TB) {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
}

// BenchmarkThroughput measures only the client unless KAFKA_BROKERS is set.
func BenchmarkThroughput(b *testing.B) {
	remotetest.Throughput(b, open(b, newBrokers(b).newTopic(b, 6, nil)))
}
