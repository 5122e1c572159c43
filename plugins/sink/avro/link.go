package avro

import (
	"errors"
	"io"
	"time"

	"github.com/flumewasm/flumewasm/plugins/internal/avro"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

const maxReply = 1 << 20 // the largest real one holds the protocol's text

// link is one connection.
type link struct {
	conn     sdk.Conn
	made     time.Time
	client   avro.Client
	replies  avro.Joiner
	deflater *sdk.Compressor // nil without compression, as is inflater
	inflater *avro.Inflater
	request  []byte
	buffer   [4096]byte
}

func (s *sink) connect() (_ *link, err error) {
	l := &link{made: time.Now(), replies: avro.Joiner{Limit: maxReply}}
	if l.conn, err = s.Address.Dial(); err != nil {
		return nil, err
	}
	if s.CompressionType == "deflate" {
		if l.deflater, err = sdk.NewStreamCompressor("zlib", s.CompressionLevel); err == nil {
			l.inflater, err = avro.NewInflater()
		}
	}
	if err != nil {
		l.close()
		return nil, err
	}
	sdk.Count("connections_made", 1)
	return l, nil
}

func (l *link) close() {
	l.conn.Close()
	l.inflater.Close()
	if l.deflater != nil {
		l.deflater.Close()
	}
}

// stale reports whether the server has closed the connection since the last call, or has spoken out of turn.
func (l *link) stale() bool {
	for {
		if data, err := l.inflater.Read(l.conn.Read, l.buffer[:]); len(data) > 0 || err != nil {
			return !errors.Is(err, sdk.ErrAgain)
		}
	}
}

func (l *link) call(events int, records []byte) (err error) {
	l.request = l.client.AppendCall(l.request[:0], events, records)
	request := l.request
	if l.deflater != nil {
		if request, err = l.deflater.Compress(request); err != nil {
			return err
		}
	}
	if _, err = l.conn.Write(request); err == nil {
		err = l.reply()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, sdk.ErrClosed) {
		return errors.New("the connection ended with no answer (" + err.Error() + "); if the server is up, check that it has the same compression_type and use of TLS")
	}
	return err
}

func (l *link) reply() error {
	read := func(p []byte) (int, error) { return l.conn.ReadWait(p, 0) }
	for {
		data, err := l.inflater.Read(read, l.buffer[:])
		if err != nil {
			return err
		}
		message, whole, _, err := l.replies.Feed(data)
		if err != nil {
			return errors.New("its reply is not Flume's: " + err.Error()) // not wrapped: it is not the call that is too large
		}
		if whole {
			return l.client.ReadReply(message)
		}
	}
}
