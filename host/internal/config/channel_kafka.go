package config

import (
	"context"
	"crypto/tls"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/channel/kafka"
	"github.com/flumewasm/flumewasm/host/internal/options"
	"github.com/flumewasm/flumewasm/host/internal/resource"
	"github.com/flumewasm/flumewasm/host/internal/resource/network/credential"
)

var kafkaOptions = append([]abi.Option{
	{Name: "servers", Type: abi.TypeString, Shape: abi.List, Required: true, Help: `Some of the brokers, each as "host:port".`},
	{Name: "topic", Type: abi.TypeString, Required: true, Help: "The topic that holds the events."},
	{Name: "group_id", Type: abi.TypeString, Default: "flumewasm", Help: "The consumer group. Agents with the same one share the events."},
	{Name: "parse_as_flume_event", Type: abi.TypeBool, Default: "true", Help: "A record's value is an event in Flume's Avro format. If false it is the body, and the headers are the record's."},
	{Name: "session_timeout", Type: abi.TypeDuration, Default: "30s", Help: "How long an agent may be silent before the others take over its partitions."},
	{Name: "max_message_size", Type: abi.TypeSize, Default: "1MiB", Help: "The largest event, with its headers. The topic's max.message.bytes lowers it."},
	credential.SASLOption(),
}, clusterOptions...)

func readKafkaChannel(l *loader, c *Channel, o *options.Block) error {
	c.TransactionCapacity = int(o.Int("transaction_capacity"))
	sasl := o.Block("sasl")
	config := kafka.Config{
		Servers: o.List("servers"), Topic: o.Text("topic"), GroupID: o.Text("group_id"), ParseAsFlumeEvent: o.Bool("parse_as_flume_event"),
		TransactionCapacity: c.TransactionCapacity, KeepAlive: o.Duration("keep_alive"),
		SessionTimeout: o.Duration("session_timeout"), MaxMessageSize: o.Int("max_message_size"),
		SASLMechanism: sasl.Text("mechanism"), Username: sasl.Text("username"), Password: sasl.Text("password"),
	}
	if err := config.Validate(); err != nil {
		return err
	}
	return l.onCluster(c, o, func(ctx context.Context, secure *tls.Config, logger *zap.Logger) (channel.Channel, error) {
		config := config
		config.TLS, config.Logger = secure, logger
		return kafka.Open(ctx, config)
	})
}

// clusterOptions is what the kafka and jetstream channels have in common.
var clusterOptions = []abi.Option{
	{Name: "transaction_capacity", Type: abi.TypeInt, Default: "10000", Min: "1", Help: "The most events in one transaction."},
	keepAliveOption,
	{Name: "connect_timeout", Type: abi.TypeDuration, Default: "15s", Min: "1s", Help: "How long a start or reload waits for the servers. Once open, the channel waits out any outage."},
	clusterTLSOption,
}

var clusterTLSOption = abi.Option{Name: "tls", Type: abi.TypeBlock, Help: "Connect with TLS, version 1.2 or later.", Options: credential.ClientTLSOption().Options}

// onCluster sets c.Open. A TLS file that cannot be used is a warning until then, as it may be on another machine.
func (l *loader) onCluster(c *Channel, o *options.Block, open func(context.Context, *tls.Config, *zap.Logger) (channel.Channel, error)) error {
	env, settings := l.env, o.Encode([]abi.Option{clusterTLSOption}, nil)
	files, err := credential.NewTLS(env, resource.Request{Settings: settings, Logger: zap.NewNop()})
	if err != nil {
		return err
	}
	if _, err := files.Client(); err != nil {
		l.Warnf(o.Range("tls"), "Unusable tls", "%s", sentence(err.Error()))
	}
	c.Open = func(hooks Hooks) (channel.Channel, error) {
		files, _ := credential.NewTLS(env, resource.Request{Settings: settings, Logger: hooks.Logger}) // as above
		secure, err := files.Client()
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(context.Background(), o.Duration("connect_timeout"))
		defer cancel()
		defer time.AfterFunc(2*time.Second, func() {
			hooks.Logger.Info("waiting for the channel's servers", zap.Strings("servers", o.List("servers")))
		}).Stop()
		return open(ctx, secure, hooks.Logger)
	}
	return nil
}
