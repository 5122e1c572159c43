// Package remotetest helps to test the channels on a cluster.
package remotetest

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/channel/internal/channeltest"
	"github.com/flumewasm/flumewasm/internal/agenttest"
)

// common is the promises that no channel on a cluster makes.
const common = channeltest.Unbounded | channeltest.InexactStats | channeltest.Delayed | channeltest.SplitCommits | channeltest.SmallEvents

// Opener is a package's Open.
type Opener[Config any] func(context.Context, Config) (channel.Channel, error)

// Open returns a channel that the test's end closes.
func (open Opener[Config]) Open(t testing.TB, config Config) channel.Channel {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), agenttest.Patience)
	defer cancel()
	c, err := open(ctx, config)
	Must(t, err)
	t.Cleanup(func() { Must(t, c.Close()) })
	return c
}

// Refuses fails the test unless opening fails, within patience, with an error that has every one of parts.
func (open Opener[Config]) Refuses(t *testing.T, config Config, patience time.Duration, parts ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	c, err := open(ctx, config)
	if err == nil {
		t.Fatal("the channel opened", c.Close())
	}
	agenttest.Contains(t, err.Error(), parts...)
}

// Conform runs the conformance suite. With Duplicates among the weaknesses it also restarts the channels.
func (open Opener[Config]) Conform(t *testing.T, weaknesses channeltest.Weakness, newConfig func(*testing.T, channeltest.Options) Config) {
	configs := map[channel.Channel]Config{}
	start := func(t *testing.T, config Config) channel.Channel {
		c := open.Open(t, config)
		configs[c] = config
		return c
	}
	subject := channeltest.Subject{Weaknesses: common | weaknesses}
	subject.Open = func(t *testing.T, options channeltest.Options) channel.Channel {
		return start(t, newConfig(t, options))
	}
	if weaknesses&channeltest.Duplicates != 0 {
		subject.Reopen = func(t *testing.T, closed channel.Channel) channel.Channel { return start(t, configs[closed]) }
	}
	channeltest.Run(t, subject)
}

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Numbered returns bodies that sort by number.
func Numbered(from, to int) (bodies []string) {
	for i := from; i < to; i++ {
		bodies = append(bodies, fmt.Sprintf("event %06d", i))
	}
	return bodies
}

// Begin returns a transaction that has put the bodies.
func Begin(t *testing.T, c channel.Channel, bodies ...string) channel.Transaction {
	t.Helper()
	tx := c.Begin()
	Must(t, tx.Put(channeltest.Batch(bodies...)))
	return tx
}

// Commit commits as a source does, until the channel is no longer full.
func Commit(t *testing.T, tx channel.Transaction) {
	t.Helper()
	agenttest.Eventually(t, "a commit", func() bool {
		err := tx.Commit(t.Context())
		if !errors.Is(err, channel.ErrFull) {
			Must(t, err)
		}
		return err == nil
	})
}

// Put commits the bodies.
func Put(t *testing.T, c channel.Channel, bodies ...string) {
	t.Helper()
	Commit(t, Begin(t, c, bodies...))
}

// Poll returns up to n events, or nil after a moment.
func Poll(t *testing.T, tx channel.Transaction, n int) *abi.Batch {
	t.Helper()
	b, err := tx.Take(t.Context(), channel.Limit{Events: n, Wait: 20 * time.Millisecond})
	Must(t, err)
	return b
}

// Take waits for n events.
func Take(t *testing.T, tx channel.Transaction, n int) *abi.Batch {
	t.Helper()
	var parts []*abi.Batch
	agenttest.Eventually(t, "events", func() bool {
		for b := Poll(t, tx, n); b != nil; b = Poll(t, tx, n) {
			if parts, n = append(parts, b), n-b.Len(); n == 0 {
				break
			}
		}
		return n == 0
	})
	return abi.Compact(parts...)
}

// Drain consumes from the channels until the first one reports no backlog, and returns the bodies sorted.
func Drain(t *testing.T, channels ...channel.Channel) (bodies []string) {
	t.Helper()
	agenttest.Eventually(t, "an empty channel", func() bool {
		for _, c := range channels {
			for more := true; more; {
				tx := c.Begin()
				b := Poll(t, tx, 1000)
				bodies, more = append(bodies, channeltest.Bodies(b)...), b != nil
				Must(t, tx.Commit(t.Context()))
			}
		}
		return channels[0].Stats().Events == 0
	})
	slices.Sort(bodies)
	return bodies
}

// Throughput has four sources and a sink move batches of 1,000 events of 200 bytes.
func Throughput(b *testing.B, c channel.Channel) {
	const sources, commits, events = 4, 50, 1000
	batch := channeltest.Batch(slices.Repeat([]string{strings.Repeat("x", 200)}, events)...)
	for b.Loop() {
		group, ctx := errgroup.WithContext(b.Context())
		for range sources {
			group.Go(func() (err error) {
				for i := 0; i < commits && err == nil; i++ {
					tx := c.Begin()
					err = errors.Join(tx.Put(batch), tx.Commit(ctx))
				}
				return err
			})
		}
		goal := c.Stats().Taken + sources*commits*events
		for ctx.Err() == nil && c.Stats().Taken < goal {
			tx := c.Begin()
			taken, err := tx.Take(ctx, channel.Limit{Events: 10 * events, Wait: time.Second})
			for taken != nil { // as a sink does, until the transaction is full or nothing waits
				taken, err = tx.Take(ctx, channel.Limit{Events: 10 * events})
			}
			Must(b, errors.Join(err, tx.Commit(ctx)))
		}
		Must(b, group.Wait())
	}
	b.ReportMetric(float64(b.N*sources*commits*events)/b.Elapsed().Seconds(), "events/s")
}

// TLS returns the configs of a server on loopback and of a client that trusts it.
func TLS() (server, client *tls.Config) {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	roots := x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	return &tls.Config{Certificates: lender.TLS.Certificates}, &tls.Config{RootCAs: roots}
}
