// Package web gives guests an HTTP server and an HTTP client, on net/http.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"log"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/resource"
	"github.com/flumewasm/flumewasm/host/internal/resource/network/credential"
	"github.com/flumewasm/flumewasm/host/internal/resource/network/socket"
)

const (
	stallTimeout  = 30 * time.Second // for a client to send its headers or more of its body, or to take a response
	queueTimeout  = 30 * time.Second // for the guest to open a request
	shutdownGrace = 2 * time.Second
	maxHeaderSize = 64 << 10
)

// Server hands whole requests to a guest.
type Server struct {
	Address         socket.Address
	MaxConnections  int64
	Idle            time.Duration
	MaxBody         int64
	MaxDecompressed int64
	Tokens          credential.Tokens
	Logger          *zap.Logger

	inbox   socket.Inbox[*request]
	held    atomic.Int64 // bytes of bodies in memory
	server  *http.Server
	served  chan struct{}
	refused *socket.Complaint
}

// Start binds the socket. config may be nil.
func (s *Server) Start(config *tls.Config) error {
	listener, err := socket.Listen(s.Address, s.MaxConnections, s.Logger)
	if err != nil {
		return err
	}
	if config != nil {
		listener = tls.NewListener(listener, config) // offers no HTTP/2, so max_connections bounds the requests too
	}
	s.refused, s.served = socket.NewComplaint(s.Logger, "refused a request"), make(chan struct{})
	s.server = &http.Server{
		Handler: http.HandlerFunc(s.handle), ReadHeaderTimeout: s.stall(), IdleTimeout: s.Idle, MaxHeaderBytes: maxHeaderSize,
		ErrorLog: log.New(complainer{socket.NewComplaint(s.Logger, "an HTTP connection failed")}, "", 0),
	}
	go func() {
		defer close(s.served)
		if err := s.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.Logger.Error("the HTTP server has stopped", zap.Error(err))
		}
	}()
	return nil
}

func (s *Server) stall() time.Duration {
	if s.Idle > 0 {
		return min(s.Idle, stallTimeout)
	}
	return stallTimeout
}

type complainer struct{ *socket.Complaint }

func (c complainer) Write(line []byte) (int, error) {
	if text := strings.TrimSpace(string(line)); !strings.HasSuffix(text, ": EOF") { // EOF is a port check
		c.Add(zap.String("error", text))
	}
	return len(line), nil
}

func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	control := http.NewResponseController(w)
	req := &request{server: s, http: r, name: credential.ClientName(r.TLS), answer: make(chan *response, 1)}
	answer := s.admit(req, control)
	if answer == nil {
		answer = s.await(r.Context(), req)
	} else {
		req.release()
		s.refused.Add(zap.String("peer", r.RemoteAddr), zap.Int("status", answer.status), zap.String("reason", strings.TrimSpace(string(answer.body))))
		answer.header.Set("Connection", "close") // or net/http would wait for the rest of the body
	}
	for name, values := range answer.header {
		w.Header()[name] = values
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = control.SetWriteDeadline(time.Now().Add(stallTimeout))
	w.WriteHeader(answer.status)
	_, _ = w.Write(answer.body) // a client that has left will send again
}

// admit authenticates a request and reads its body, or returns the refusal.
func (s *Server) admit(req *request, control *http.ResponseController) *response {
	_ = control.SetReadDeadline(time.Now().Add(s.stall()))
	if s.Tokens != nil {
		var known bool
		if req.name, known = s.Tokens.Client(req.http.Header.Get("Authorization")); !known {
			return refusal(http.StatusUnauthorized, "send a known token, as Authorization: Bearer TOKEN").with("WWW-Authenticate", "Bearer")
		}
	}
	return req.readBody(control)
}

func (s *Server) await(ctx context.Context, req *request) *response {
	if !s.inbox.Push(req) {
		req.release()
		return unavailable("the agent is stopping")
	}
	ctx, cancel := context.WithTimeout(ctx, queueTimeout)
	defer cancel()
	select {
	case answer := <-req.answer:
		return answer
	case <-ctx.Done():
	}
	if s.inbox.Withdraw(req) {
		req.release()
		return unavailable("the source is busy")
	}
	return <-req.answer
}

// Attach returns the listener's handle for one instance.
func (s *Server) Attach(notify func()) resource.Resource {
	s.inbox.Attach(notify)
	return acceptor{&s.inbox}
}

// Close answers 503 to what is waiting, and unbinds the socket.
func (s *Server) Close() error {
	if s.server == nil {
		return nil
	}
	for _, req := range s.inbox.Close() {
		req.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	if s.server.Shutdown(ctx) != nil {
		s.server.Close()
	}
	<-s.served
	return nil
}

type acceptor struct{ inbox *socket.Inbox[*request] }

func (a acceptor) Ready() bool  { return a.inbox.Ready() }
func (a acceptor) Close() error { return nil }

func (a acceptor) Open(context.Context, abi.Pairs) (resource.Resource, error) {
	if req, ok := a.inbox.Pop(); ok {
		return req, nil
	}
	return nil, abi.Again
}
