package socket

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"go.uber.org/zap"
)

// Address is where a socket is.
type Address struct {
	Network string      // tcp, udp, unix or unixgram
	Text    string      // "host:port" or an absolute path
	Mode    fs.FileMode // of a socket file that is to be made
}

// IsFile reports whether Text is a path.
func (a Address) IsFile() bool { return a.Network == "unix" || a.Network == "unixgram" }

// IsDatagram reports whether the socket carries messages, not a stream.
func (a Address) IsDatagram() bool { return a.Network == "udp" || a.Network == "unixgram" }

// bind keeps 0.0.0.0 from meaning IPv6 too, and replaces a socket file that a crash left behind.
func bind[T interface{ Close() error }](a Address, listen func(network, address string) (T, error)) (T, error) {
	if !a.IsFile() {
		if parsed, err := netip.ParseAddrPort(a.Text); err == nil && parsed.Addr().Is4() {
			a.Network += "4"
		}
		socket, err := listen(a.Network, a.Text)
		return socket, explain(err)
	}
	removeStale(a)
	socket, err := listen(a.Network, a.Text)
	if err != nil {
		return socket, explain(err)
	}
	if err = os.Chmod(a.Text, a.Mode); err != nil {
		socket.Close()
	}
	return socket, err
}

func removeStale(a Address) {
	if info, err := os.Lstat(a.Text); err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	if live, err := net.Dial(a.Network, a.Text); err == nil {
		live.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		os.Remove(a.Text)
	}
}

func explain(err error) error {
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("%w: stop what has this address, or choose another", err)
	case errors.Is(err, syscall.EACCES):
		return fmt.Errorf("%w: a port below 1024 needs CAP_NET_BIND_SERVICE, and a socket file needs a writable folder", err)
	}
	return err
}

// Listen binds a stream socket that closes at once the connections beyond limit.
func Listen(a Address, limit int64, logger *zap.Logger) (net.Listener, error) {
	listener, err := bind(a, net.Listen)
	if err != nil {
		return nil, err
	}
	logger.Info("listening", zap.String("network", a.Network), zap.Stringer("address", listener.Addr()))
	return &limited{Listener: listener, limit: limit, refused: NewComplaint(logger, "refused a connection: max_connections are open")}, nil
}

type limited struct {
	net.Listener
	limit   int64
	open    atomic.Int64
	refused *Complaint
}

// streamSocket is what TCP and Unix connections have in common.
type streamSocket interface {
	net.Conn
	syscall.Conn
	CloseWrite() error
}

func (l *limited) Accept() (net.Conn, error) {
	for {
		socket, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if l.open.Load() < l.limit {
			l.open.Add(1)
			return &counted{streamSocket: socket.(streamSocket), owner: l}, nil
		}
		l.refused.Add(zap.String("peer", peerText(socket.RemoteAddr())), zap.Int64("max_connections", l.limit))
		if tcp, ok := socket.(*net.TCPConn); ok {
			_ = tcp.SetLinger(0) // a reset makes the sender's first write fail, where a plain close would swallow it
		}
		socket.Close()
	}
}

type counted struct {
	streamSocket
	owner *limited
	once  sync.Once
}

func (c *counted) Close() error {
	c.once.Do(func() { c.owner.open.Add(-1) })
	return c.streamSocket.Close()
}
