// Package syslog is the sink that forwards to a syslog server.
package syslog

import (
	"errors"
	"io"
	"strconv"
	"time"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[sink]("syslog", "Forwards events to a syslog server. The protocol has no acknowledgements, so what is on its way when the server dies is lost.")
}

type sink struct {
	Address sdk.Endpoint `option:"address,required" choices:"tcp,udp,unix,unixgram" help:"The server's host:port, or the path of its socket."`
	Framing string       `option:"framing" default:"octet_counting" choices:"octet_counting,newline" help:"How messages are told apart on a connection. With newline, one within a message is written as #012."`
	messageLayout

	conn         sdk.Conn
	message, out []byte
	unwanted     [512]byte
}

func (s *sink) Deliver(b *sdk.Batch) error {
	if err := s.load(b); err != nil {
		return err
	}
	if s.conn.Handle != 0 && s.broken() != nil {
		s.disconnect()
	}
	err := s.connect()
	if err == nil {
		err = s.send(b)
	}
	if err == nil {
		err = s.broken()
	}
	if err != nil {
		s.disconnect()
	}
	return err
}

func (s *sink) connect() (err error) {
	if s.conn.Handle != 0 {
		return nil
	}
	began := time.Now()
	if s.conn, err = s.Address.Dial(); err != nil || !s.Address.TLS() {
		return err
	}
	// In TLS 1.3 a server refuses our certificate only after our handshake is over, and writes succeed meanwhile.
	_, err = s.conn.ReadWait(s.unwanted[:], 2*time.Since(began)+100*time.Millisecond)
	return s.explain(err)
}

// broken looks for the close or refusal that a write would report only after it had lost some messages.
func (s *sink) broken() (err error) {
	for i := 0; i < 1024 && err == nil; i++ {
		_, err = s.conn.Read(s.unwanted[:])
	}
	return s.explain(err)
}

func (s *sink) explain(err error) error {
	switch {
	case err == nil, errors.Is(err, sdk.ErrAgain), errors.Is(err, sdk.ErrTimedOut):
		return nil
	case errors.Is(err, io.EOF):
		return errors.New(s.Address.Address() + " closed the connection")
	}
	return errors.New(s.Address.Address() + " is not taking messages: " + err.Error())
}

func (s *sink) disconnect() {
	if s.conn.Handle != 0 {
		s.conn.Close()
		s.conn = sdk.Conn{}
	}
}

func (s *sink) send(b *sdk.Batch) error {
	datagrams := s.Address.Protocol() == "udp" || s.Address.Protocol() == "unixgram"
	s.out = s.out[:0]
	for i, e := range b.All() {
		switch s.message = s.appendMessage(s.message[:0], i, e); {
		case datagrams:
			if _, err := s.conn.Write(s.message); errors.Is(err, sdk.ErrTooLarge) {
				e.Reject("a message of " + strconv.Itoa(len(s.message)) + " bytes does not fit in a datagram")
			} else if err != nil {
				return err
			}
		case s.Framing == "newline":
			s.out = appendLine(s.out, s.message)
		default:
			s.out = append(append(strconv.AppendInt(s.out, int64(len(s.message)), 10), ' '), s.message...)
		}
	}
	if datagrams {
		return nil
	}
	_, err := s.conn.Write(s.out)
	return err
}

// appendLine escapes the two bytes at which servers end a message, so that a body cannot forge another.
func appendLine(dst, message []byte) []byte {
	start := 0
	for i, c := range message {
		switch c {
		case '\n':
			dst, start = append(append(dst, message[start:i]...), "#012"...), i+1
		case 0:
			dst, start = append(append(dst, message[start:i]...), "#000"...), i+1
		}
	}
	return append(append(dst, message[start:]...), '\n')
}
