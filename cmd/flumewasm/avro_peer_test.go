package main_test

// Both ends of Avro RPC, built on another library's encoding and on none of the agent's code.

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hamba/avro/v2"

	"github.com/flumewasm/flumewasm/internal/agenttest"
)

const avroEventType = `{"type":"record","name":"AvroFlumeEvent","fields":[{"name":"headers","type":{"type":"map","values":"string"}},{"name":"body","type":"bytes"}]}`

var (
	avroEventSchema  = avro.MustParse(avroEventType)
	avroEventsSchema = avro.MustParse(`{"type":"array","items":` + avroEventType + `}`)
	avroHelloSchema  = avro.MustParse(`{"type":"record","name":"HandshakeRequest","fields":[
		{"name":"clientHash","type":{"type":"fixed","name":"MD5","size":16}},{"name":"clientProtocol","type":["null","string"]},
		{"name":"serverHash","type":"MD5"},{"name":"meta","type":["null",{"type":"map","values":"bytes"}]}]}`)
	avroWelcomeSchema = avro.MustParse(`{"type":"record","name":"HandshakeResponse","fields":[
		{"name":"match","type":{"type":"enum","name":"HandshakeMatch","symbols":["BOTH","CLIENT","NONE"]}},{"name":"serverProtocol","type":["null","string"]},
		{"name":"serverHash","type":["null",{"type":"fixed","name":"MD5","size":16}]},{"name":"meta","type":["null",{"type":"map","values":"bytes"}]}]}`)
)

type avroHello struct {
	ClientHash [16]byte           `avro:"clientHash"`
	Protocol   *string            `avro:"clientProtocol"`
	ServerHash [16]byte           `avro:"serverHash"`
	Meta       *map[string][]byte `avro:"meta"`
}

type avroWelcome struct {
	Match    string             `avro:"match"`
	Protocol *string            `avro:"serverProtocol"`
	Hash     *[16]byte          `avro:"serverHash"`
	Meta     *map[string][]byte `avro:"meta"`
}

// What follows the handshake in a reply.
const (
	avroOK      = "\x00\x00\x00"
	avroFailed  = "\x00\x00\x02"
	avroUnknown = "\x00\x00\x04"
	avroError   = "\x00\x01\x00"
)

func avroEncode(schema avro.Schema, value any) []byte {
	encoded, err := avro.Marshal(schema, value)
	if err != nil {
		panic(err)
	}
	return encoded
}

// avroGreeting shows a protocol, so that the call behind it runs.
func avroGreeting() []byte {
	return avroEncode(avroHelloSchema, avroHello{ClientHash: [16]byte{1}, Protocol: new(`{"protocol":"AvroSourceProtocol"}`)})
}

func avroBatch(bodies ...string) []byte {
	var events []avroEvent
	for _, body := range bodies {
		events = append(events, avroEvent{Body: []byte(body)})
	}
	return append([]byte("\x00\x16appendBatch"), avroEncode(avroEventsSchema, events)...)
}

// avroFrame cuts message into buffers with an empty one among them.
func avroFrame(serial uint32, message []byte) []byte {
	buffers := append([][]byte{nil}, slices.Collect(slices.Chunk(message, 7+len(message)/5))...)
	frame := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, serial), uint32(len(buffers)))
	for _, buffer := range buffers {
		frame = append(binary.BigEndian.AppendUint32(frame, uint32(len(buffer))), buffer...)
	}
	return frame
}

type avroWire struct {
	net.Conn
	deflate bool
	in      io.Reader
	out     *zlib.Writer
}

func (w *avroWire) send(frames []byte) error {
	if !w.deflate {
		_, err := w.Write(frames)
		return err
	}
	if w.out == nil {
		w.out = zlib.NewWriter(w.Conn)
	}
	_, err := w.out.Write(frames)
	return errors.Join(err, w.out.Flush())
}

func (w *avroWire) receive() (serial uint32, message []byte, err error) {
	if w.in == nil {
		if w.in = w.Conn; w.deflate {
			w.in, err = zlib.NewReader(w.Conn)
		}
	}
	word := func() (n uint32) {
		if err == nil {
			err = binary.Read(w.in, binary.BigEndian, &n)
		}
		return n
	}
	var joined bytes.Buffer
	serial = word()
	for count := word(); count > 0 && err == nil; count-- {
		if size := word(); err == nil {
			_, err = io.CopyN(&joined, w.in, int64(size))
		}
	}
	return serial, joined.Bytes(), err
}

// avroSplit decodes the value that a message starts with, and returns the rest.
func avroSplit(message []byte, schema avro.Schema, value any) ([]byte, error) {
	rest := bytes.NewReader(message)
	reader := avro.NewReader(rest, 1)
	reader.ReadVal(schema, value)
	return message[len(message)-rest.Len():], reader.Error
}

type avroClient struct {
	avroWire
	t      *testing.T
	serial uint32
}

func avroDial(t *testing.T, address string, deflate bool) *avroClient {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	c := &avroClient{avroWire: avroWire{Conn: conn, deflate: deflate}, t: t}
	c.must(conn.SetDeadline(time.Now().Add(agenttest.Patience)))
	return c
}

func (c *avroClient) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *avroClient) post(parts ...[]byte) {
	c.t.Helper()
	c.serial++
	c.must(c.send(avroFrame(c.serial, slices.Concat(parts...))))
}

func (c *avroClient) reply(serial uint32) string {
	c.t.Helper()
	got, message, err := c.receive()
	if c.must(err); got != serial {
		c.t.Fatalf("the reply is to call %d, want %d", got, serial)
	}
	return string(message)
}

func (c *avroClient) call(message []byte) string {
	c.t.Helper()
	c.post(message)
	return c.reply(c.serial)
}

func (c *avroClient) welcome() (welcome avroWelcome, result string) {
	c.t.Helper()
	rest, err := avroSplit([]byte(c.reply(c.serial)), avroWelcomeSchema, &welcome)
	c.must(err)
	return welcome, string(rest)
}

// greet shakes hands with a call that has no name.
func (c *avroClient) greet() *avroClient {
	c.t.Helper()
	c.post(avroGreeting(), []byte{0, 0})
	if welcome, result := c.welcome(); welcome.Match != "CLIENT" || result != "" {
		c.t.Fatalf("a ping gives %s and %q", welcome.Match, result)
	}
	return c
}

func (c *avroClient) is(got, want string) {
	c.t.Helper()
	if got != want {
		c.t.Fatalf("got %q, want %q", got, want)
	}
}

func (c *avroClient) isClosed() {
	c.t.Helper()
	if rest, err := io.ReadAll(c.Conn); len(rest) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("the connection gave %q and %v before its end", rest, err)
	}
}

// avroListen serves each connection on a loopback port, until the test ends.
func avroListen(t *testing.T, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var workers sync.WaitGroup
	workers.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			context.AfterFunc(t.Context(), func() { conn.Close() })
			workers.Go(func() {
				defer conn.Close()
				serve(conn)
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		workers.Wait()
	})
	return listener.Addr().String()
}
