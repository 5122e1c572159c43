package kafka

import (
	"crypto/tls"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/channel/internal/channeltest"
	"github.com/flumewasm/flumewasm/channel/internal/remote/remotetest"
	"github.com/flumewasm/flumewasm/internal/agenttest"
)

var numbered = remotetest.Numbered

func TestAPutWaitsForAllReplicasAndRepeatsNothing(t *testing.T) {
	brokers := fakeBrokers(t)
	config := brokers.newTopic(1, nil)
	config.KeepAlive = 0
	var healed atomic.Bool
	brokers.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		brokers.KeepControl()
		produce := request.(*kmsg.ProduceRequest)
		if produce.Acks != -1 {
			t.Errorf("acks is %d", produce.Acks)
		}
		response := produce.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{
			Topic: config.Topic, TopicID: produce.Topics[0].TopicID,
			Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.NotEnoughReplicas.Code}},
		}}
		return response, nil, !healed.Load()
	})
	c := open(t, config)
	tx := remotetest.Begin(t, c, numbered(0, 100)...)
	agenttest.Eventually(t, "the cause", func() bool {
		err := tx.Commit(t.Context())
		if !errors.Is(err, channel.ErrFull) {
			t.Fatalf("the commit returned %v", err)
		}
		return errors.Is(err, kerr.NotEnoughReplicas)
	})
	healed.Store(true)
	remotetest.Commit(t, tx)
	agenttest.SameLines(t, remotetest.Drain(t, c), numbered(0, 100))
}

func TestATakeCommitsOffsetsUpToTheFirstOpenOne(t *testing.T) {
	brokers := newBrokers(t)
	config := brokers.newTopic(1, nil)
	c, admin := open(t, config), brokers.Admin()
	remotetest.Put(t, c, numbered(0, 10)...)
	takers := []channel.Transaction{c.Begin(), c.Begin(), c.Begin()}
	for _, tx := range takers {
		remotetest.Take(t, tx, 2)
	}
	for _, step := range []struct{ taker, offset int }{{0, 2}, {2, 2}, {1, 6}} {
		must(t, takers[step.taker].Commit(t.Context()))
		offsets, err := admin.FetchOffsets(t.Context(), config.GroupID)
		if must(t, err); offsets[config.Topic][0].At != int64(step.offset) {
			t.Fatalf("after taker %d the offsets are %v", step.taker, offsets)
		}
	}
}

// fill puts n events in each of the first two partitions.
func (b brokers) fill(t *testing.T, config Config, n int) {
	var records []*kgo.Record
	for i, body := range numbered(0, 2*n) {
		records = append(records, &kgo.Record{Topic: config.Topic, Partition: int32(i % 2), Value: []byte(body)})
	}
	must(t, b.Client(kgo.RecordPartitioner(kgo.ManualPartitioner())).ProduceSync(t.Context(), records...).FirstErr())
}

func TestAnOrderlyRebalanceSharesTheLoadAndRepeatsNothing(t *testing.T) {
	for name, commit := range map[string]bool{"the open take commits": true, "it rolls back": false} {
		t.Run(name, func(t *testing.T) {
			brokers := newBrokers(t)
			config := brokers.newTopic(2, nil)
			config.ParseAsFlumeEvent = false
			brokers.fill(t, config, 50)
			first, second := open(t, config), open(t, config)
			holder, joiner := first.Begin(), second.Begin()
			got := channeltest.Bodies(remotetest.Take(t, holder, 75))
			admin := brokers.Admin()
			agenttest.Eventually(t, "a partition to be revoked", func() bool {
				if b := remotetest.Poll(t, joiner, 1); b != nil {
					t.Fatalf("the second agent took %q while the first held events", channeltest.Bodies(b))
				}
				groups, err := admin.DescribeGroups(t.Context(), config.GroupID)
				return err == nil && len(groups[config.GroupID].Members) == 2 && groups[config.GroupID].State == "Stable"
			})
			if joiner.Rollback(); commit {
				must(t, holder.Commit(t.Context()))
			} else {
				holder.Rollback()
				got = nil
			}
			brokers.fill(t, config, 1)
			tx := second.Begin()
			got = append(got, channeltest.Bodies(remotetest.Take(t, tx, 1))...)
			must(t, tx.Commit(t.Context()))
			must(t, second.Close())
			must(t, first.Close())
			got = append(got, remotetest.Drain(t, open(t, config))...)
			agenttest.SameLines(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(append(numbered(0, 100), numbered(0, 2)...))))
		})
	}
}

func TestLossToRetentionIsCounted(t *testing.T) {
	brokers := newBrokers(t)
	config := brokers.newTopic(1, nil)
	c := open(t, config)
	remotetest.Put(t, c, numbered(0, 10)...)
	tx := c.Begin()
	remotetest.Take(t, tx, 2)
	must(t, errors.Join(tx.Commit(t.Context()), c.Close()))
	_, err := brokers.Admin().DeleteRecords(t.Context(), kadm.Offsets{config.Topic: {0: {Topic: config.Topic, At: 7}}})
	must(t, err)
	c = open(t, config)
	if agenttest.SameLines(t, remotetest.Drain(t, c), numbered(7, 10)); c.Stats().Dropped != 5 {
		t.Fatalf("got %+v", c.Stats())
	}
}

func TestOnlyCommittedTransactionsOfOtherProducersAreTaken(t *testing.T) {
	brokers := newBrokers(t)
	config := brokers.newTopic(1, nil)
	config.ParseAsFlumeEvent = false
	producer := brokers.Client(kgo.TransactionalID(config.Topic), kgo.DefaultProduceTopic(config.Topic))
	for _, body := range []string{"a", "aborted", "b", "aborted"} {
		must(t, producer.BeginTransaction())
		must(t, producer.ProduceSync(t.Context(), kgo.StringRecord(body)).FirstErr())
		must(t, producer.EndTransaction(t.Context(), body != "aborted"))
	}
	agenttest.SameLines(t, remotetest.Drain(t, open(t, config)), []string{"a", "b"})
}

func TestAnEventPastTheTopicsLimitIsRefusedAlone(t *testing.T) {
	const limit = 4000
	c := open(t, newBrokers(t).newTopic(1, map[string]*string{"max.message.bytes": kadm.StringPtr("4000")}))
	largest := strings.Repeat("x", limit-recordOverhead-3)
	tx := remotetest.Begin(t, c, largest)
	if err := tx.Put(channeltest.Batch("refused with it", largest+"x")); !errors.Is(err, channel.ErrTooLarge) {
		t.Fatalf("got %v", err)
	}
	remotetest.Commit(t, tx)
	agenttest.SameLines(t, remotetest.Drain(t, c), []string{largest})
}

func TestTLSAndSASL(t *testing.T) {
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			server, client := remotetest.TLS()
			config := fakeBrokers(t, kfake.TLS(server), kfake.EnableSASL(), kfake.Superuser(mechanism, "me", "right"), kfake.SeedTopics(1, "logs")).config("logs")
			config.TLS, config.SASLMechanism, config.Username, config.Password = client, strings.ToLower(mechanism), "me", "right"
			c := open(t, config)
			remotetest.Put(t, c, "a")
			agenttest.SameLines(t, remotetest.Drain(t, c), []string{"a"})
			config.Password = "wrong"
			opener.Refuses(t, config, time.Second, "SASL")
			config.TLS = new(tls.Config)
			opener.Refuses(t, config, time.Minute, "certificate")
		})
	}
}

func TestOpenNamesTheCause(t *testing.T) {
	brokers := fakeBrokers(t)
	opener.Refuses(t, brokers.config("absent"), 2*time.Second, "absent", "does not exist")
	for option, change := range map[string]func(*Config){
		"servers":              func(c *Config) { c.Servers = []string{strings.Join(c.Servers, ",")} },
		"topic":                func(c *Config) { c.Topic = "a b" },
		"group_id":             func(c *Config) { c.GroupID = "" },
		"session_timeout":      func(c *Config) { c.SessionTimeout = 0 },
		"max_message_size":     func(c *Config) { c.MaxMessageSize = 1 },
		"sasl.mechanism":       func(c *Config) { c.Username = "me" },
		"transaction_capacity": func(c *Config) { c.TransactionCapacity = 0 },
		"keep_alive":           func(c *Config) { c.KeepAlive = -1 },
	} {
		config := brokers.config("logs")
		change(&config)
		opener.Refuses(t, config, time.Minute, option+": ")
	}
	brokers.Close()
	opener.Refuses(t, brokers.config("logs"), time.Second, "connection refused")
}
