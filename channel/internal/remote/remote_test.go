package remote

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/channel/internal/channeltest"
	"github.com/flumewasm/flumewasm/channel/internal/remote/remotetest"
	"github.com/flumewasm/flumewasm/internal/agenttest"
)

// stub is a cluster with one event, which is never consumed.
type stub struct {
	Cluster
	members  atomic.Int32
	measured atomic.Int32
	broken   atomic.Bool
}

type member struct{ *stub }

func (s *stub) Subscribe(inbox *Inbox) (Subscription, error) {
	s.members.Add(1)
	inbox.Add(channeltest.Batch("event"))
	return member{s}, nil
}

func (s *stub) Backlog(context.Context) (Backlog, error) {
	if s.measured.Add(1); s.broken.Load() {
		return Backlog{}, errors.New("the stream is gone")
	}
	return Backlog{Events: 1}, nil
}

func (*stub) Close() {}

func (member) Fetch(ctx context.Context) error { <-ctx.Done(); return nil }
func (member) Settle(context.Context) error    { return fmt.Errorf("%w: no leader", ErrUnavailable) }
func (m member) Close()                        { m.members.Add(-1) }

func openStub(t *testing.T) (*stub, channel.Channel) {
	t.Parallel()
	s := new(stub)
	return s, remotetest.Opener[Options](func(ctx context.Context, o Options) (channel.Channel, error) { return New(ctx, s, o) }).
		Open(t, Options{TransactionCapacity: 1, KeepAlive: time.Second, Logger: zap.NewNop(), idle: time.Nanosecond})
}

func TestOnlyAnAgentThatTakesHasAShare(t *testing.T) {
	s, c := openStub(t)
	if s.members.Load() != 0 {
		t.Fatal("it joined before any take")
	}
	for range 2 {
		tx, before := c.Begin(), s.measured.Load()
		remotetest.Take(t, tx, 1)
		agenttest.Eventually(t, "a tick", func() bool { return s.measured.Load() > before })
		if s.members.Load() != 1 {
			t.Fatal("it left while a take was open")
		}
		tx.Rollback()
		agenttest.Eventually(t, "the idle agent to leave", func() bool { return s.members.Load() == 0 })
	}
}

func TestTakesCommitThroughAnOutageAndThenReportIt(t *testing.T) {
	s, c := openStub(t)
	holder, waiter := c.Begin(), c.Begin()
	remotetest.Take(t, holder, 1)
	s.broken.Store(true)
	agenttest.Eventually(t, "a take to fail", func() bool {
		_, err := waiter.Take(t.Context(), channel.Limit{Events: 1})
		return err != nil && err.Error() == "the stream is gone"
	})
	remotetest.Must(t, holder.Commit(t.Context()))
	if b, _ := waiter.Take(t.Context(), channel.Limit{Events: 1}); b != nil || c.Stats().Events != 1 {
		t.Fatalf("got %v, and the stats %+v", b, c.Stats())
	}
}
