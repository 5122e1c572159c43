package post

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

const (
	maxRetryAfter = time.Hour
	minLimit      = 32 << 10 // a 413 for less is about one event, not the size of requests
	maxExcerpt    = 500
)

// Verdict is what an answer other than 2xx means.
type Verdict int

// The verdicts.
const (
	Lasting Verdict = iota // it needs the operator, as a 401 or 404 does
	Passing                // the same request may soon succeed
	Refused                // some event is to blame
)

// failure is an answer other than 2xx.
type failure struct {
	status  int
	verdict Verdict
	text    string
}

func (f *failure) Error() string { return f.text }

func (s *Sender) judge(r *sdk.Response) *failure {
	verdict, words := Lasting, r.Body
	if slices.Contains(s.options.RejectStatuses, r.Status) {
		verdict = Refused
	} else if r.Status >= 500 || r.Status == 408 || r.Status == 409 || r.Status == 425 || r.Status == 429 {
		verdict = Passing
	}
	if judge, ok := s.encoder.(Judge); ok {
		verdict, words = judge.Judge(r, verdict)
	}
	if r.Status/100 == 3 {
		target, _, _ := strings.Cut(r.Headers.Text("location"), "?")
		return &failure{r.Status, verdict, Answered(s.endpoint, r.Status, nil) + ", a redirect to " + strconv.Quote(target) + " that leaves the url or changes the method"}
	}
	return &failure{r.Status, verdict, Answered(s.endpoint, r.Status, words)}
}

// Answered words a server's answer for the log or a dead letter, with the start of what it said.
func Answered(endpoint *sdk.Endpoint, status int, words []byte) string {
	text := endpoint.Address() + " answered " + strconv.Itoa(status)
	if excerpt := strings.Fields(strings.ToValidUTF8(string(words[:min(len(words), maxExcerpt)]), "")); len(excerpt) > 0 {
		text += ": " + strings.Join(excerpt, " ")
	}
	return text
}

// send returns nil once each of the events is delivered or refused.
func (s *Sender) send(events []int) error {
	for retries, ceiling := 0, s.options.RetryWait; ; retries++ {
		again, err := s.attempt(events)
		if err == nil {
			return nil
		}
		answer, answered := errors.AsType[*failure](err)
		if errors.Is(err, sdk.ErrTooLarge) || answered && answer.verdict == Refused {
			return s.isolate(events, err)
		}
		ceiling = min(ceiling, s.options.MaxRetryWait)
		asked := max(time.Until(s.notBefore), 0)
		if answered && answer.verdict == Lasting || retries == s.options.MaxRetries || asked > s.options.MaxRetryWait {
			return err
		}
		sdk.Count("retries", 1)
		sdk.Debug("trying again: " + err.Error())
		if sdk.Sleep(asked+ceiling-rand.N(ceiling/2+1)) != nil {
			return err
		}
		events, ceiling = again, 2*ceiling
	}
}

// isolate halves a request that was refused, until the events to blame stand alone.
func (s *Sender) isolate(events []int, cause error) error {
	if len(events) == 1 {
		s.ledger.refuse(events[0], cause.Error())
		return nil
	}
	if answer, ok := errors.AsType[*failure](cause); ok && answer.status == 413 {
		size := 0
		for _, event := range events {
			size += s.sizes[event]
		}
		if size/2 >= minLimit {
			s.limit = min(s.limit, size/2)
		}
	}
	if err := s.send(events[:len(events)/2]); err != nil {
		return err
	}
	return s.send(events[len(events)/2:])
}

// attempt makes one request. With an error it returns the events that are still to be sent.
func (s *Sender) attempt(events []int) (again []int, err error) {
	call, body := s.encoder.Encode(events)
	if s.compressor != nil {
		if body, err = s.compressor.Compress(body); err != nil {
			return events, err
		}
		call.Headers = slices.Clip(call.Headers).AddString("Content-Encoding", s.options.Compression)
	}
	sdk.Count("requests", 1)
	r, err := s.endpoint.Do(call, body)
	if err != nil {
		return events, err
	}
	if r.Status/100 != 2 {
		now := time.Now()
		s.notBefore = now.Add(retryAfter(r.Headers, now))
		return events, s.judge(r)
	}
	if inspector, ok := s.encoder.(Inspector); ok {
		again, err = inspector.Inspect(r, events, s.ledger.refuse)
	}
	if err != nil && len(again) == 0 { // the answer could not be read, so nothing is known
		return events, err
	}
	s.ledger.deliver(events, again)
	return again, err
}

// retryAfter reads seconds or a date. A date counts from the server's own, as its clock may differ.
func retryAfter(headers sdk.Pairs, now time.Time) time.Duration {
	text := headers.Text("retry-after")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	then, err := time.Parse(time.RFC1123, text)
	if err != nil {
		return 0
	}
	if date, err := time.Parse(time.RFC1123, headers.Text("date")); err == nil {
		now = date
	}
	return min(max(then.Sub(now), 0), maxRetryAfter)
}
