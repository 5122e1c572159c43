package socket

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/resource"
)

const (
	handshakeTimeout = 30 * time.Second
	maxBacklog       = 1 << 20         // of replies that one peer has not read
	lingerTime       = 2 * time.Second // for those replies, after the guest has closed
)

// Streams accepts connections for a guest.
type Streams struct {
	Address        Address
	MaxConnections int64
	Idle           time.Duration
	Logger         *zap.Logger

	inbox    Inbox[*conn]
	listener net.Listener
	cancel   context.CancelFunc
	workers  sync.WaitGroup
}

// Start binds the socket. config may be nil.
func (s *Streams) Start(config *tls.Config) (err error) {
	if s.listener, err = Listen(s.Address, s.MaxConnections, s.Logger); err != nil {
		return err
	}
	var ctx context.Context
	ctx, s.cancel = context.WithCancel(context.Background())
	s.workers.Go(func() { s.accept(ctx, config) })
	return nil
}

func (s *Streams) accept(ctx context.Context, config *tls.Config) {
	failed, refused := NewComplaint(s.Logger, "cannot accept a connection"), NewComplaint(s.Logger, "a TLS handshake failed")
	admit := func(socket net.Conn) {
		ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
		defer cancel()
		c, err := newConn(ctx, socket, tls.Server, config)
		if err == nil && !s.inbox.Push(c) {
			socket.Close()
		} else if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, context.Canceled) { // EOF is a port check
			refused.Add(zap.String("peer", peerText(socket.RemoteAddr())), zap.Error(err))
		}
	}
	for {
		switch socket, err := s.listener.Accept(); {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			failed.Add(zap.Error(err))
			time.Sleep(100 * time.Millisecond)
		case config == nil:
			admit(socket) // in order, so that a sender's successive connections stay in order
		default:
			s.workers.Go(func() { admit(socket) })
		}
	}
}

// Attach returns the listener's handle for one instance.
func (s *Streams) Attach(notify func()) resource.Resource {
	s.inbox.Attach(notify)
	return &acceptor{s, notify}
}

// Close unbinds the socket, and waits for replies that are still on their way.
func (s *Streams) Close() error {
	if s.listener == nil {
		return nil
	}
	err := s.listener.Close()
	s.cancel()
	unread := 0
	for _, c := range s.inbox.Close() {
		n, _ := c.fill(make([]byte, 1))
		unread += n
		c.socket.Close()
	}
	if unread > 0 {
		s.Logger.Warn("closed connections that came after the source had stopped; what they sent is lost unless their senders repeat it", zap.Int("connections", unread))
	}
	s.workers.Wait()
	return err
}

type acceptor struct {
	streams *Streams
	notify  func()
}

func (a *acceptor) Ready() bool  { return a.streams.inbox.Ready() }
func (a *acceptor) Close() error { return nil }

func (a *acceptor) Open(context.Context, abi.Pairs) (resource.Resource, error) {
	c, ok := a.streams.inbox.Pop()
	if !ok {
		return nil, abi.Again
	}
	c.idle, c.notify = a.streams.Idle, a.notify
	c.ready.Store(true)
	return &accepted{conn: c, workers: &a.streams.workers}, nil
}

// accepted is a client's connection. Its writes are queued, so that a client that does not read stalls no other.
type accepted struct {
	*conn
	workers *sync.WaitGroup

	mu       sync.Mutex
	queue    []byte
	backlog  int // queued or being written
	closed   bool
	writeErr error
}

func (a *accepted) Name() string { return a.name }

func (a *accepted) Write(_ context.Context, p []byte) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.writeErr != nil:
		return resource.Errorf(abi.Closed, "%v", a.writeErr)
	case len(p) > maxBacklog:
		return resource.Errorf(abi.TooLarge, "a reply of %d bytes is over the limit of %d", len(p), maxBacklog)
	case a.backlog+len(p) > maxBacklog:
		return resource.Errorf(abi.Full, "the client has not read the last %d bytes of replies", a.backlog)
	case a.backlog == 0 && len(p) > 0:
		a.workers.Go(a.flush)
	}
	a.queue, a.backlog = append(a.queue, p...), a.backlog+len(p)
	return nil
}

// flush runs for as long as backlog is not 0.
func (a *accepted) flush() {
	a.mu.Lock()
	for a.backlog > 0 {
		queue := a.queue
		a.queue = nil
		a.mu.Unlock()
		_, err := a.stream.Write(queue)
		a.mu.Lock()
		if a.backlog -= len(queue); err != nil {
			a.queue, a.backlog, a.writeErr = nil, 0, err
		}
	}
	closed := a.closed
	a.mu.Unlock()
	if closed {
		a.stream.Close()
	}
}

func (a *accepted) Close() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed = true
	switch {
	case a.backlog > 0:
		_ = a.socket.SetWriteDeadline(time.Now().Add(lingerTime)) // flush closes the socket either way
	case a.stream == net.Conn(a.socket):
		a.socket.Close()
	default:
		a.workers.Go(func() { a.stream.Close() }) // TLS writes a farewell, which may block
	}
	return nil
}
