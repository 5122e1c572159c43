// Package serve runs a source that takes events from HTTP requests. Requests that arrive together share a commit,
// and each is answered once that is through. The source supplies the protocol.
package serve

import (
	"errors"
	"slices"
	"time"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// Protocol is what requests and answers hold.
type Protocol interface {
	// Decode returns a request's events, valid until the next call, and the answer for when they are committed.
	// It leaves body as it is. Only an error from Refuse or Malformed is shown to the client.
	Decode(r *sdk.Request, body []byte) (*sdk.Batch, Reply, error)
	// Explain words the answer to a request that is refused.
	Explain(r *sdk.Request, status int, reason string) Reply
}

// Reply is an answer without its status.
type Reply struct {
	Headers sdk.Pairs
	Body    []byte
}

// Server is embedded in a source.
type Server struct {
	Listen sdk.Listener `option:"listen,required" choices:"http" help:"The host:port to serve on."`
	Labels

	protocol Protocol
	group    []request // those that share the open transaction
	bodies   []byte    // theirs, end to end, kept in case they must be tried one by one
	events   int
	tx       *sdk.Transaction
	ready    []sdk.Handle
	credits  credits
}

type request struct {
	*sdk.Request
	body  []byte
	reply Reply
}

// maxGroup leaves handles to spare under the smallest default limit.
const maxGroup = 512

// Serve is a source's Poll.
func (s *Server) Serve(protocol Protocol) (err error) {
	s.protocol = protocol
	if sdk.Self().Once {
		return sdk.ErrDone
	}
	if s.ready, err = sdk.Wait(s.ready, time.Minute); err != nil {
		return err
	}
	s.bodies = s.bodies[:0]
	for taken := 0; taken < maxGroup && len(s.bodies) < sdk.BatchBytes; taken++ {
		var r request
		if r, err = s.next(); err != nil {
			break
		}
		s.add(r)
	}
	s.commit()
	if errors.Is(err, sdk.ErrAgain) {
		return nil
	}
	return err
}

func (s *Server) next() (r request, err error) {
	if r.Request, err = s.Listen.NextRequest(); err != nil {
		return r, err
	}
	s.bodies = slices.Grow(s.bodies, r.Size)
	if r.body, err = r.Body(s.bodies[len(s.bodies):]); err != nil {
		r.Close()
	}
	s.bodies = s.bodies[:len(s.bodies)+len(r.body)]
	return r, err
}

// add puts a request's events in the open transaction, or answers it.
func (s *Server) add(r request) {
	batch, reply, err := s.protocol.Decode(r.Request, r.body)
	if r.reply = reply; err != nil || batch.Len() == 0 || s.redeem(r) {
		s.answer(r, err)
		return
	}
	s.label(batch, r.Request)
	if len(s.group) == 0 || s.events+batch.Len() <= sdk.Self().BatchSize {
		err = s.put(r, batch)
	} else {
		err = sdk.ErrTooLarge
	}
	switch {
	case errors.Is(err, sdk.ErrTooLarge) && len(s.group) > 0: // it may fit alone
		s.commit()
		s.add(r)
	case err != nil:
		s.answer(r, err)
	}
}

func (s *Server) put(r request, batch *sdk.Batch) (err error) {
	if s.tx == nil {
		if s.tx, err = sdk.Begin(); err != nil {
			return err
		}
	}
	if err = s.tx.PutFrom(r.Handle, batch); err == nil {
		s.group, s.events = append(s.group, r), s.events+batch.Len()
	}
	return err
}

// commit answers the group. Where one request may be to blame for a refusal, each gets a try of its own.
func (s *Server) commit() {
	var err error
	group := s.group
	if len(group) > 0 {
		err = s.tx.Commit()
	}
	if errors.Is(err, sdk.ErrFull) && len(sdk.Self().Channels) > 1 {
		s.finish(group, err)
		group = nil
	}
	if s.tx != nil {
		s.tx.Rollback()
	}
	s.tx, s.group, s.events = nil, nil, 0
	alone := len(group) > 1 && (errors.Is(err, sdk.ErrTooLarge) || errors.Is(err, sdk.ErrThrottled))
	for _, r := range group {
		if alone {
			s.add(r)
			s.commit()
		} else {
			s.answer(r, err)
		}
	}
}
