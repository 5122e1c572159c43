// Package kafka is a channel whose events are the records of a Kafka topic.
// docs/replicated-channels.md says what it promises.
package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/channel/internal/remote"
	"github.com/flumewasm/flumewasm/internal/kafkaclient"
)

type cluster struct {
	Config
	producer *kgo.Client
	admin    *kadm.Client
	dropped  atomic.Int64 // events that retention deleted before they were consumed
}

// Open connects to the brokers, trying for as long as ctx lasts. The channel joins its group at the first take.
func Open(ctx context.Context, config Config) (channel.Channel, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	c := &cluster{Config: config}
	c.Logger = cmp.Or(c.Logger, zap.NewNop())
	identity, err := c.survey(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot use the topic %s on %v: %w", c.Topic, c.Servers, err)
	}
	const triesBeforeTellingWhy = 5
	c.producer, err = c.newClient(kgo.DefaultProduceTopic(c.Topic), kgo.RequiredAcks(kgo.AllISRAcks()), kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytes(int32(c.MaxMessageSize)), kgo.RecordRetries(triesBeforeTellingWhy))
	if err != nil {
		return nil, err
	}
	c.admin = kadm.NewClient(c.producer)
	return remote.New(ctx, c, c.options(identity...))
}

// survey checks the topic, adopts its size limit, and returns what tells this channel from any other.
func (c *cluster) survey(ctx context.Context) (identity []string, err error) {
	client, err := c.newClient(kgo.RequestRetries(0))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{{Topic: &c.Topic}}, true
	var response *kmsg.MetadataResponse
	var failure error
	if remote.Retry(ctx, func(attempt context.Context) error {
		if response, err = request.RequestWith(attempt, client); err == nil {
			err = topicError(response)
		}
		// The last try is cut short, and tells nothing. Its socket may time out just before ctx does.
		if deadline, bounded := ctx.Deadline(); failure == nil || ctx.Err() == nil && (!bounded || time.Now().Before(deadline)) {
			failure = err
		}
		return classify(err)
	}) != nil {
		return nil, kafkaclient.Explain(failure)
	}
	topic := response.Topics[0]
	if len(topic.Partitions[0].Replicas) < 2 {
		c.Logger.Warn("the topic is not replicated, so its events die with one broker's disk", zap.String("topic", c.Topic))
	}
	// Describing needs a permission that a client may well lack. Then the option stands.
	configs, _ := kadm.NewClient(client).DescribeTopicConfigs(ctx, c.Topic)
	described, _ := configs.On(c.Topic, nil)
	for _, setting := range described.Configs {
		if limit, err := strconv.ParseInt(setting.MaybeValue(), 10, 64); err == nil && setting.Key == "max.message.bytes" {
			c.MaxMessageSize = min(c.MaxMessageSize, limit)
		}
	}
	return []string{"kafka", *cmp.Or(response.ClusterID, new(string)), string(topic.TopicID[:]), c.Topic, c.GroupID}, nil
}

func topicError(response *kmsg.MetadataResponse) error {
	switch {
	case len(response.Topics) != 1:
		return kerr.UnknownTopicOrPartition
	case response.Topics[0].ErrorCode != 0:
		return kerr.ErrorForCode(response.Topics[0].ErrorCode)
	case len(response.Topics[0].Partitions) == 0:
		return kerr.LeaderNotAvailable
	}
	return nil
}

// classify marks every error as passing, except a refusal by a broker or of its certificate.
func classify(err error) error {
	var refusal *kerr.Error
	var untrusted *tls.CertificateVerificationError
	if err == nil || errors.As(err, &refusal) && !refusal.Retriable || errors.As(err, &untrusted) || errors.As(err, new(*kadm.AuthError)) {
		return err
	}
	return fmt.Errorf("%w: %w", remote.ErrUnavailable, err)
}

// Backlog is the group's lag.
func (c *cluster) Backlog(ctx context.Context) (backlog remote.Backlog, err error) {
	committed, err := c.admin.FetchOffsets(ctx, c.GroupID)
	if errors.As(err, new(*kadm.AuthError)) || errors.Is(err, kerr.GroupIDNotFound) {
		err = nil // an agent with no sink needs no right to the group
	}
	if err != nil {
		return backlog, classify(err)
	}
	starts, startErr := c.admin.ListStartOffsets(ctx, c.Topic)
	ends, endErr := c.admin.ListCommittedOffsets(ctx, c.Topic)
	if err := cmp.Or(startErr, endErr, starts.Error(), ends.Error()); err != nil {
		return backlog, classify(err)
	}
	for partition, end := range ends[c.Topic] {
		backlog.Events += max(0, end.Offset-max(starts[c.Topic][partition].Offset, committed[c.Topic][partition].At))
	}
	backlog.Dropped = c.dropped.Load()
	return backlog, nil
}

func (c *cluster) Close() { c.producer.Close() }
