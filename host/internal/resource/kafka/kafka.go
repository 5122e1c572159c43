// Package kafka has the kind kafka, which docs/resources/kafka.md specifies.
package kafka

import (
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/resource"
	"github.com/flumewasm/flumewasm/host/internal/resource/network/credential"
	"github.com/flumewasm/flumewasm/internal/kafkaclient"
)

// Kinds returns the kind kafka.
func Kinds(env *resource.Environment) []resource.Kind {
	return []resource.Kind{{
		Type: abi.TypeKafka, Implicit: true, Options: settings,
		New: func(r resource.Request) (resource.Grant, error) {
			c, err := newCluster(env, r)
			if err != nil {
				return nil, err
			}
			if r.Option.Writable {
				return newWriteGrant(c, r)
			}
			return newReadGrant(c, r)
		},
	}}
}

func settings(option *abi.Option) []abi.Option {
	all := []abi.Option{{Name: "servers", Type: abi.TypeString, Shape: abi.List, Required: true, Help: `Some of the brokers, each as "host:port".`}}
	if option.Writable {
		all = append(all, writeSettings...)
	} else {
		all = append(all, readSettings...)
	}
	return append(all, abi.Option{Name: "timeout", Type: abi.TypeDuration, Default: "30s", Min: "1s", Max: "1h", Help: "How long the brokers may take to answer."},
		credential.ClientTLSOption(), credential.SASLOption())
}

// cluster is what the grants to read and to write have in common.
type cluster struct {
	access  kafkaclient.Access
	secure  *credential.TLS
	timeout time.Duration
}

func newCluster(env *resource.Environment, r resource.Request) (c cluster, err error) {
	block, _ := r.Settings.Get("sasl")
	sasl := abi.Pairs(block)
	c.access = kafkaclient.Access{Servers: list(r.Settings, "servers"), Mechanism: sasl.Text("mechanism"), Username: sasl.Text("username"), Password: sasl.Text("password")}
	c.timeout = time.Duration(r.Settings.Int("timeout"))
	if c.secure, err = credential.NewTLS(env, r); err != nil {
		return c, err
	}
	return c, c.access.Validate()
}

func list(settings abi.Pairs, name string) (values []string) {
	for key, value := range settings.All() {
		if string(key) == name {
			values = append(values, strings.TrimSpace(string(value)))
		}
	}
	return values
}

func (c cluster) Check() error {
	_, err := c.secure.Client()
	return err
}

func (c cluster) Activate() error { return c.Check() }
func (c cluster) Close() error    { return nil }

func (c cluster) newClient(options ...kgo.Opt) (_ *kgo.Client, err error) {
	access := c.access
	if access.TLS, err = c.secure.Client(); err != nil {
		return nil, err
	}
	return access.NewClient(options...)
}

func (c cluster) failure(doing string, err error) error {
	return fmt.Errorf("cannot %s on %s: %w", doing, strings.Join(c.access.Servers, ", "), kafkaclient.Explain(err))
}
