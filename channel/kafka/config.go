package kafka

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/channel/internal/remote"
)

// Config describes a channel. Start from DefaultConfig.
type Config struct {
	Servers           []string // host:port of some of the brokers
	Topic             string
	GroupID           string // agents with the same one share the events
	ParseAsFlumeEvent bool   // a record's value is an AvroFlumeEvent, and not the bare body

	TransactionCapacity int
	KeepAlive           time.Duration // how long a commit waits for the brokers, or a take for events
	SessionTimeout      time.Duration // after which the other agents take over from a silent one
	MaxMessageSize      int64         // lowered to the topic's max.message.bytes

	TLS                               *tls.Config // nil for none
	SASLMechanism, Username, Password string      // PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512; empty for none
	Logger                            *zap.Logger // nil for none
}

// DefaultConfig returns the settings of a channel with no options. Servers and Topic are left to the caller.
func DefaultConfig() Config {
	return Config{
		GroupID:             "flumewasm",
		ParseAsFlumeEvent:   true,
		TransactionCapacity: 10_000,
		KeepAlive:           3 * time.Second,
		SessionTimeout:      30 * time.Second,
		MaxMessageSize:      1 << 20,
	}
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// Validate returns the first mistake, and does no I/O. Its text begins with the option's name and a colon.
func (c Config) Validate() error {
	for _, server := range c.Servers {
		if host, port, err := net.SplitHostPort(server); err != nil || host == "" || port == "" || strings.ContainsAny(server, ", /") {
			return fmt.Errorf(`servers: %q is not one "host:port"`, server)
		}
	}
	switch {
	case len(c.Servers) == 0:
		return errors.New("servers: must name at least one broker")
	case !topicName.MatchString(c.Topic):
		return fmt.Errorf("topic: %q must be 1 to 249 letters, digits, dots, hyphens and underscores", c.Topic)
	case c.GroupID == "":
		return errors.New("group_id: must not be empty")
	case c.SessionTimeout < time.Second || c.SessionTimeout > time.Hour:
		return fmt.Errorf("session_timeout: must be from 1s to 1h, not %s", c.SessionTimeout)
	case c.MaxMessageSize < 1<<10 || c.MaxMessageSize > 64<<20:
		return fmt.Errorf("max_message_size: must be from 1KiB to 64MiB, not %d bytes", c.MaxMessageSize)
	case c.mechanism() == nil && c.SASLMechanism+c.Username+c.Password != "":
		return fmt.Errorf(`sasl.mechanism: must be "PLAIN", "SCRAM-SHA-256" or "SCRAM-SHA-512", not %q`, c.SASLMechanism)
	}
	return c.options().Validate()
}

func (c Config) options(identity ...string) remote.Options {
	return remote.Options{Identity: identity, TransactionCapacity: c.TransactionCapacity, KeepAlive: c.KeepAlive, Logger: c.Logger}
}

func (c Config) mechanism() sasl.Mechanism {
	switch strings.ToUpper(c.SASLMechanism) {
	case "PLAIN":
		return plain.Auth{User: c.Username, Pass: c.Password}.AsMechanism()
	case "SCRAM-SHA-256":
		return scram.Auth{User: c.Username, Pass: c.Password}.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		return scram.Auth{User: c.Username, Pass: c.Password}.AsSha512Mechanism()
	}
	return nil
}

func (c Config) newClient(options ...kgo.Opt) (*kgo.Client, error) {
	options = append(options, kgo.SeedBrokers(c.Servers...), kgo.ClientID("flumewasm"), kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(time.Second)) // to find a new leader soon
	if c.TLS != nil {
		options = append(options, kgo.DialTLSConfig(c.TLS))
	}
	if mechanism := c.mechanism(); mechanism != nil {
		options = append(options, kgo.SASL(mechanism))
	}
	return kgo.NewClient(options...)
}
