package intake

import (
	"errors"
	"slices"
	"strconv"
	"time"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// deliver commits the pending messages, except those of throttled clients. After an error they stay pending.
func (s *Server) deliver() error {
	s.failed = false
	for step := max(sdk.Self().BatchSize, 1); len(s.pending) > 0; {
		n, err := s.commit(step)
		if s.Committed != nil {
			s.Committed(err == nil)
		}
		switch {
		case err == nil && n == 0:
			return nil
		case err == nil:
			s.advance()
		case !errors.Is(err, sdk.ErrTooLarge):
			s.failed = true
			return err
		case n > 1:
			step = n / 2
		default:
			s.shorten(err)
		}
	}
	return nil
}

// deliverAll is deliver for a stop, which gives throttled clients a last few seconds.
func (s *Server) deliverAll() error {
	for deadline := time.Now().Add(3 * time.Second); ; time.Sleep(retryPause) {
		if err := s.deliver(); err != nil || len(s.pending) == 0 {
			return err
		}
		if time.Now().After(deadline) {
			return errors.New("their tenant is over its quota")
		}
	}
}

// commit tries up to limit messages in one transaction, and returns how many that was. It waits while a channel is full.
func (s *Server) commit(limit int) (n int, err error) {
	tx, err := sdk.Begin()
	if err != nil {
		return 0, err
	}
	defer tx.Rollback()
	now := time.Now()
	for _, c := range s.pending {
		c.put = 0
	}
	for _, c := range s.pending {
		if n == limit || now.Before(c.retry) {
			continue
		}
		c.put = min(len(c.messages), limit-n)
		if err = s.build(c); err == nil {
			err = tx.PutFrom(c.Handle, &s.batch)
		}
		if errors.Is(err, sdk.ErrThrottled) {
			c.put, c.retry = 0, now.Add(retryPause)
		} else if n += c.put; err != nil {
			return n, err
		}
	}
	for n > 0 {
		if err = tx.Commit(); !errors.Is(err, sdk.ErrFull) && !errors.Is(err, sdk.ErrThrottled) && !errors.Is(err, sdk.ErrStopping) {
			return n, err
		}
	}
	return 0, nil
}

// build fills s.batch with the messages of c that are to be put.
func (s *Server) build(c *client) (err error) {
	var decoded sdk.Texts
	if s.batch.Reset(); s.decoder != nil {
		for _, m := range c.messages[:c.put] {
			s.batch.Add(c.data[m.start:m.end])
		}
		if decoded, err = s.decoder.Decode(&s.batch); err != nil {
			return err
		}
		s.batch.Reset()
	}
	if s.ipHeader != "" && len(c.ip) > 0 {
		s.batch.SetHeader(s.ipHeader, c.ip)
	}
	messages := c.messages[:c.put]
	from := messages[0].start
	block := c.data[from:messages[c.put-1].end]
	if s.decoder != nil {
		block = decoded.Bytes()
	}
	base, end := s.batch.Store(block).Offset, int32(0) // one copy costs far less than one for each
	for i := range messages {
		m := &messages[i]
		start, size := m.start-from, m.end-m.start
		if s.decoder != nil {
			start, size = end, int32(len(decoded.At(i)))
		}
		end = start + size
		if e := s.Add(&s.batch, block[start:end], sdk.Span{Offset: base + uint32(start), Length: uint32(size)}, m.cut); m.cut || m.peerEnd > m.peerStart {
			s.label(e, m.cut, c.data[m.peerStart:m.peerEnd])
		}
	}
	return nil
}

func (s *Server) label(e sdk.Event, cut bool, peer []byte) {
	if cut {
		e.SetHeaderString("truncated", "true")
	}
	if s.ipHeader != "" && len(peer) > 0 {
		e.SetHeader(s.ipHeader, IP(peer))
	}
}

// advance forgets the messages that have been committed.
func (s *Server) advance() {
	s.pending = slices.DeleteFunc(s.pending, func(c *client) bool {
		s.reportCut(c)
		s.acknowledge(c)
		if c.messages = c.messages[c.put:]; len(c.messages) > 0 {
			return false
		}
		s.settle(c)
		return true
	})
}

func (s *Server) reportCut(c *client) {
	cut := 0
	for i := range c.put {
		if c.messages[i].cut {
			cut++
		}
	}
	if cut > 0 {
		sdk.Count("lines_truncated", cut)
		sdk.Warn("kept only the start of " + strconv.Itoa(cut) + " messages that broke off or were longer than " + s.Option + ", and marked them")
	}
}

func (s *Server) acknowledge(c *client) {
	const most = 16 << 10 // in one write
	for left := c.put; left > 0 && s.Ack != "" && !c.deaf; left -= most {
		size := min(left, most) * len(s.Ack)
		for len(s.acks) < size {
			s.acks = append(s.acks, s.Ack...)
		}
		_, err := c.Write(s.acks[:size])
		if c.deaf = err != nil; errors.Is(err, sdk.ErrFull) {
			sdk.Warn("the client at " + string(c.ip) + " does not read its acknowledgements, so it gets no more")
		}
	}
}

// shorten halves the one message that was too large for a transaction of its own, and gives up on an empty one.
func (s *Server) shorten(cause error) {
	c := s.pending[slices.IndexFunc(s.pending, func(c *client) bool { return c.put > 0 })]
	m := &c.messages[0]
	if m.end > m.start {
		m.end, m.cut = m.start+(m.end-m.start)/2, true
		return
	}
	sdk.Error("dropped a message from " + string(c.ip) + ", as no part of it fits: " + cause.Error())
	sdk.Count("messages_dropped", 1)
	m.cut, c.deaf = false, true // an acknowledgement would be a lie
	s.advance()
}
