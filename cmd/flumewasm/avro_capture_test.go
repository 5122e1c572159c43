package main_test

import (
	"bytes"
	"compress/zlib"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flumewasm/flumewasm/internal/agenttest"
	"github.com/flumewasm/flumewasm/internal/testtool"
)

// avroCaptures runs check on the recordings of a real Flume 1.11 sink and source in the folder FLUMEWASM_AVRO_WIRE:
// {plain,deflate}.{c2s,s2c}.bin, each with two calls that carry one, two and three under the header basename=f.
func avroCaptures(t *testing.T, check func(t *testing.T, compression string, requests, replies []byte)) {
	t.Parallel()
	dir := os.Getenv("FLUMEWASM_AVRO_WIRE")
	if dir == "" {
		testtool.Skip(t, "FLUMEWASM_AVRO_WIRE names no folder of captures")
	}
	for name, compression := range map[string]string{"plain": "none", "deflate": "deflate"} {
		t.Run(name, func(t *testing.T) {
			read := func(direction string) []byte {
				content, err := os.ReadFile(filepath.Join(dir, name+"."+direction+".bin"))
				if err != nil {
					t.Fatal(err)
				}
				return content
			}
			check(t, compression, read("c2s"), read("s2c"))
		})
	}
}

// avroInflated returns all that a stream holds so far.
func avroInflated(compression string, stream []byte) []byte {
	if reader, err := zlib.NewReader(bytes.NewReader(stream)); err == nil && compression == "deflate" {
		stream, _ = io.ReadAll(reader) // it has no end
	}
	return stream
}

func TestAvroSourceAnswersFlumeAsFlumeDoes(t *testing.T) {
	avroCaptures(t, func(t *testing.T, compression string, requests, replies []byte) {
		f, address := avroCollector(t, `compression_type = "`+compression+`"`, strings.Replace(avroToFile, "{k}", "{basename} ", 1))
		agent := f.Start()
		c := avroDial(t, address, false)
		c.must(c.send(requests))
		c.must(c.Conn.(*net.TCPConn).CloseWrite())
		got, err := io.ReadAll(c.Conn)
		c.must(err)
		c.is(string(avroInflated(compression, got)), string(avroInflated(compression, replies)))
		agent.Stop()
		agenttest.SameLines(t, f.Lines("out.log"), []string{"f one", "f two", "f three"})
	})
}

type avroRecording struct {
	net.Conn
	io.Reader
}

func (r avroRecording) Read(p []byte) (int, error) { return r.Reader.Read(p) }

func TestAvroSinkCallsAsFlumeDoes(t *testing.T) {
	avroCaptures(t, func(t *testing.T, compression string, requests, replies []byte) {
		const firstPlainReply, syncFlush = 27, "\x00\x00\xff\xff"
		deflate, cut := compression == "deflate", firstPlainReply
		if deflate {
			cut = bytes.Index(replies, []byte(syncFlush)) + len(syncFlush)
		}
		matched := make(chan bool, 2)
		address := avroListen(t, func(conn net.Conn) {
			ours, flumes := avroWire{Conn: conn, deflate: deflate}, avroWire{Conn: avroRecording{Reader: bytes.NewReader(requests)}, deflate: deflate}
			for i, reply := range [][]byte{replies[:cut], replies[cut:]} {
				serial, got, _ := ours.receive() // an error shows as a difference
				wantSerial, want, _ := flumes.receive()
				if i == 0 {
					got, _ = avroSplit(got, avroHelloSchema, new(avroHello))
					want, _ = avroSplit(want, avroHelloSchema, new(avroHello))
				}
				if _, err := conn.Write(reply); err != nil || serial != wantSerial || !bytes.Equal(got, want) || len(want) == 0 {
					t.Errorf("call %d is %q, want call %d to be %q (%v)", serial, got, wantSerial, want, err)
					return
				}
				matched <- true
			}
		})
		edge := avroEdge(t, address, `batch_size = 2; compression_type = "`+compression+`"`, "one", "two", "three")
		edge.Write("agent.hcl", strings.Replace(edge.Read("agent.hcl"), `"k"`, `"basename"`, 1))
		if edge.Once(); len(matched) != 2 {
			t.Errorf("%d calls matched", len(matched))
		}
	})
}
