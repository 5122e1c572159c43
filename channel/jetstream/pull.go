package jetstream

// Pulls are made by hand, on one subscription. nats.go's Fetch unsubscribes at the status that ends a pull, which a
// replicated consumer sends ahead of its last messages, and its Messages buffers where nothing renews them.

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/flumewasm/flumewasm/channel/internal/remote"
)

const (
	pullBytes  = 1 << 20 // beyond one message of the largest size
	pullExpiry = 2 * time.Second
	pullGrace  = time.Second // after which a pull counts as lost with its server
)

// pull is one request for messages. The subscription's mu guards it.
type pull struct {
	reply    string
	bytes    int // that may still come
	received bool
	ended    bool // by a status, though messages may follow
	done     chan error
}

func (p *pull) finish(err error) {
	select {
	case p.done <- err:
	default:
	}
}

func (s *subscription) Fetch(ctx context.Context) error {
	s.mu.Lock()
	s.pulls++
	p := &pull{reply: fmt.Sprint(s.replies, ".", s.pulls), bytes: pullBytes + int(s.conn.MaxPayload()), done: make(chan error, 1)}
	s.pull = p
	request := fmt.Appendf(nil, `{"batch":%d,"max_bytes":%[1]d,"expires":%d}`, p.bytes, pullExpiry)
	s.mu.Unlock()
	if err := s.conn.PublishRequest("$JS.API.CONSUMER.MSG.NEXT."+s.Stream+"."+s.Consumer, p.reply, request); err != nil {
		return classify(err)
	}
	select {
	case err := <-p.done:
		return err
	case <-time.After(pullExpiry + pullGrace):
	case <-ctx.Done():
	}
	return nil
}

// handle gets the answers to all pulls, one at a time.
func (s *subscription) handle(message *nats.Msg) {
	if message.Reply != "" {
		s.receive(message)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.pull
	switch status, description := message.Header.Get("Status"), message.Header.Get("Description"); {
	case message.Reply != "":
		p.received, p.bytes = true, p.bytes-message.Size()
	case message.Subject != p.reply:
	case status == "408":
		p.finish(nil)
	case description == "Message Size Exceeds MaxBytes":
		p.ended = true
	case status == "503" || description == "Leadership Change" || description == "Server Shutdown":
		p.finish(remote.ErrUnavailable)
	default:
		p.finish(fmt.Errorf("cannot read the stream %s through the consumer %s: %s %s", s.Stream, s.Consumer, status, description))
	}
	if p.ended && p.received || p.bytes <= 0 {
		p.finish(nil)
	}
}
