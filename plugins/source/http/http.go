// Package http is the source that takes events from HTTP requests.
package http

import (
	"errors"
	"slices"
	"strconv"
	"time"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[source]("http", "Takes events from HTTP requests, and answers 200 once they are committed.")
}

type source struct {
	Listen sdk.Listener `option:"listen,required" choices:"http" help:"The host:port to serve on."`
	Decoding

	group   []request // those that share the open transaction
	bodies  []byte    // theirs, end to end, kept in case they must be tried one by one
	events  int
	tx      *sdk.Transaction
	ready   []sdk.Handle
	credits credits
}

type request struct {
	*sdk.Request
	body []byte
}

// maxGroup leaves handles to spare under the smallest default limit.
const maxGroup = 512

// refusal is a status other than 200, with its reason.
type refusal struct {
	status int
	reason string
}

func (r *refusal) Error() string { return r.reason }

func (s *source) Poll() (err error) {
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
		} else if s.redeem(r) {
			answer(r, nil)
		} else {
			s.add(r)
		}
	}
	s.commit()
	if errors.Is(err, sdk.ErrAgain) {
		return nil
	}
	return err
}

func (s *source) next() (r request, err error) {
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
func (s *source) add(r request) {
	batch, err := s.decode(r.Request, r.body)
	if err != nil || batch.Len() == 0 {
		answer(r, err)
		return
	}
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
		answer(r, err)
	}
}

func (s *source) put(r request, batch *sdk.Batch) (err error) {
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
func (s *source) commit() {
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
			answer(r, err)
		}
	}
}

func answer(r request, err error) {
	if err == nil {
		_ = r.Respond(200, nil, nil) // fails only for bad arguments
		return
	}
	why := explain(err)
	var headers sdk.Pairs
	switch why.status {
	case 405:
		headers = headers.AddString("Allow", "POST, PUT, GET")
	case 429, 503:
		headers = headers.AddString("Retry-After", "1")
	}
	sdk.Count("requests_refused", 1)
	if why.status != 429 && !errors.Is(err, sdk.ErrFull) { // the agent reports those two itself
		sdk.Warn("answered " + strconv.Itoa(why.status) + " to " + r.Peer + ": " + err.Error())
	}
	_ = r.Respond(why.status, headers, []byte(why.reason+"\n"))
}

// explain keeps the agent's own troubles, which may name files or other tenants, from the client.
func explain(err error) *refusal {
	if why, ok := errors.AsType[*refusal](err); ok {
		return why
	}
	switch {
	case errors.Is(err, sdk.ErrTooLarge):
		return &refusal{413, "the events can never fit in one transaction: send fewer or smaller ones"}
	case errors.Is(err, sdk.ErrThrottled):
		return &refusal{429, "the tenant is over its quota"}
	case errors.Is(err, sdk.ErrFull):
		return &refusal{503, "the channel is full"}
	case errors.Is(err, sdk.ErrStopping):
		return &refusal{503, "the agent is stopping"}
	}
	return &refusal{503, "the events could not be committed; the agent's log says why"}
}
