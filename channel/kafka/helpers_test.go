package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"go.uber.org/goleak"

	"github.com/flumewasm/flumewasm/channel/internal/remote/remotetest"
	"github.com/flumewasm/flumewasm/internal/testtool/kafkacluster"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	opener = remotetest.Opener[Config](Open)
	open   = opener.Open
	must   = remotetest.Must
)

type brokers struct{ *kafkacluster.Cluster }

func newBrokers(t testing.TB) brokers {
	parallel(t)
	return brokers{kafkacluster.New(t)}
}

func fakeBrokers(t testing.TB, options ...kfake.Opt) brokers {
	parallel(t)
	return brokers{kafkacluster.Fake(t, options...)}
}

func (b brokers) config(topic string) Config {
	config := DefaultConfig()
	config.Servers, config.Topic, config.GroupID = b.Servers, topic, topic
	return config
}

func (b brokers) newTopic(partitions int32, settings map[string]*string) Config {
	topic := kafkacluster.UniqueName()
	b.Create(topic, partitions, settings)
	return b.config(topic)
}

func parallel(t testing.TB) {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
}

// BenchmarkThroughput measures only the client unless KAFKA_BROKERS is set.
func BenchmarkThroughput(b *testing.B) {
	remotetest.Throughput(b, open(b, newBrokers(b).newTopic(6, nil)))
}
