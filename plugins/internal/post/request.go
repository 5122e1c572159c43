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
	maxExcerpt    = 300
)

// failure is an answer other than 2xx.
type failure struct {
	status int
	text   string
}

func (f *failure) Error() string { return f.text }

// passing reports whether the same request may soon succeed. A 401 or 404 needs the operator.
func (f *failure) passing() bool {
	return f.status >= 500 || f.status == 408 || f.status == 409 || f.status == 425 || f.status == 429
}

// send returns nil once each of the events is delivered or refused.
func (s *Sender) send(events []int) error {
	for retries, ceiling := 0, s.options.RetryWait; ; retries++ {
		again, err := s.attempt(events)
		if err == nil {
			return nil
		}
		answer, answered := errors.AsType[*failure](err)
		if errors.Is(err, sdk.ErrTooLarge) || answered && slices.Contains(s.options.RejectStatuses, answer.status) {
			return s.isolate(events, err)
		}
		ceiling = min(ceiling, s.options.MaxRetryWait)
		asked := max(time.Until(s.notBefore), 0)
		if answered && !answer.passing() || retries == s.options.MaxRetries || asked > s.options.MaxRetryWait {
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
		return events, &failure{r.Status, s.describe(r)}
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

func (s *Sender) describe(r *sdk.Response) string {
	text := s.endpoint.Address() + " answered " + strconv.Itoa(r.Status)
	if r.Status/100 == 3 {
		target, _, _ := strings.Cut(r.Headers.Text("location"), "?")
		return text + ", a redirect to " + strconv.Quote(target) + " that leaves the url or changes the method"
	}
	if excerpt := strings.Fields(strings.ToValidUTF8(string(r.Body[:min(len(r.Body), maxExcerpt)]), "")); len(excerpt) > 0 {
		text += ": " + strings.Join(excerpt, " ")
	}
	return text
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
