// Package post runs a sink that sends events in HTTP requests. It cuts batches into requests, retries with jitter,
// honours Retry-After, and finds the events that a server refuses. The sink supplies the encoding.
package post

import (
	"errors"
	"slices"
	"strconv"
	"time"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// Options is embedded in a sink.
type Options struct {
	Pacing
	BatchInterval  time.Duration `option:"batch_interval" default:"0s" max:"1m" help:"The least time between batches that are not full. A longer one gives fewer, larger requests."`
	Compression    string        `option:"compression" default:"none" choices:"none,gzip,zstd" help:"The Content-Encoding of requests."`
	RejectStatuses []int         `option:"reject_statuses" default:"400,413,422" min:"300" max:"599" help:"The statuses that refuse an event for good. The request is halved until the event is found, and the others are delivered."`
}

// Pacing is the part of the options whose defaults suit every server.
type Pacing struct {
	MaxRequestSize sdk.Size      `option:"max_request_size" default:"4MiB" min:"1KiB" max:"64MiB" help:"The most bytes of events in one request, before compression. A larger event goes alone."`
	MaxRetries     int           `option:"max_retries" default:"3" min:"0" max:"100" help:"How often a request is repeated before the sink reports a failure. The events then stay in the channel, for a later try or another sink of the group."`
	RetryWait      time.Duration `option:"retry_wait" default:"200ms" min:"1ms" help:"The wait before the first repeat. It doubles each time, and up to half is taken off at random."`
	MaxRetryWait   time.Duration `option:"max_retry_wait" default:"30s" min:"1ms" max:"1h" help:"The longest such wait. A server whose Retry-After asks for more counts as failed until then."`
}

// Encoder turns events into requests. It knows an event by its index in the batch of the last Load.
type Encoder interface {
	Load(b *sdk.Batch) error
	// Describe returns about how many bytes an event adds to a request. Events of different groups never share one.
	Describe(event int) (group, size int)
	// Encode returns the request for some events of one group, in rising order. The body is valid until the next call.
	Encode(events []int) (call sdk.Call, body []byte)
}

// Inspector is an Encoder whose server may answer 2xx and yet take only some of the events.
type Inspector interface {
	// Inspect calls refuse for each event that can never be delivered. With an error it returns those to send again.
	Inspect(r *sdk.Response, events []int, refuse func(event int, reason string)) (again []int, err error)
}

// Screener is an Encoder that knows some events to be hopeless without asking the server.
type Screener interface {
	// Screen returns why an event can never be delivered, or "".
	Screen(event int) string
}

// Judge is an Encoder whose server's statuses do not mean what they usually do.
type Judge interface {
	// Judge is given each answer other than 2xx and its usual verdict. It returns the true one, and the server's words.
	Judge(r *sdk.Response, usual Verdict) (Verdict, []byte)
}

// Sender is a sink's Drain.
type Sender struct {
	options    Options
	endpoint   *sdk.Endpoint
	encoder    Encoder
	compressor *sdk.Compressor

	maxEvent  int       // 0 for no limit
	limit     int       // on a request's size: the option, or less after a 413
	notBefore time.Time // by Retry-After
	nextBatch time.Time // by batch_interval

	batch  sdk.Batch
	ledger ledger
	queue  []int // the events to send, by group
	groups []int // of each event
	sizes  []int
}

// NewSender checks the options. Call it from Configure.
func NewSender(options Options, endpoint *sdk.Endpoint, encoder Encoder) (s *Sender, err error) {
	s = &Sender{options: options, endpoint: endpoint, encoder: encoder, limit: int(options.MaxRequestSize)}
	if options.Compression != "none" {
		s.compressor, err = sdk.NewCompressor(options.Compression, 0)
	}
	return s, sdk.OptionError("compression", err)
}

// Drain implements sdk.Drainer.
func (s *Sender) Drain() error {
	if err := s.awaitTurn(); err != nil {
		return err
	}
	tx, err := sdk.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := tx.Take(&s.batch, sdk.Self().BatchSize, time.Minute); err != nil {
		return err
	}
	if s.batch.Len() < sdk.Self().BatchSize && s.batch.Size() < sdk.BatchBytes/2 {
		s.nextBatch = time.Now().Add(s.options.BatchInterval)
	}
	if err := s.encoder.Load(&s.batch); err != nil {
		return err
	}
	s.queue = s.ledger.open(&s.batch, s.queue[:0])
	if err = s.sendAll(); err == nil {
		err = s.ledger.commit(tx)
	}
	if err != nil {
		s.ledger.remember(&s.batch)
	}
	return err
}

// awaitTurn waits with no transaction open, so that other sinks can have the events.
func (s *Sender) awaitTurn() error {
	if wait := time.Until(s.notBefore); wait > s.options.MaxRetryWait {
		return errors.New(s.endpoint.Address() + " has asked for no requests in the next " + wait.Round(time.Second).String())
	} else if wait > 0 {
		return sdk.Sleep(wait)
	}
	if wait := time.Until(s.nextBatch); wait > 0 {
		_ = sdk.Sleep(wait) // a stop only ends the wait
	}
	return nil
}

func (s *Sender) sendAll() error {
	s.groups, s.sizes = s.groups[:0], s.sizes[:0]
	mixed := false
	for event := range s.batch.Len() {
		group, size := s.encoder.Describe(event)
		s.groups, s.sizes = append(s.groups, group), append(s.sizes, size)
		mixed = mixed || group != s.groups[0]
	}
	s.queue = slices.DeleteFunc(s.queue, s.screen)
	if mixed {
		slices.SortStableFunc(s.queue, func(a, b int) int { return s.groups[a] - s.groups[b] })
	}
	for rest := s.queue; len(rest) > 0; {
		n, size := 1, s.sizes[rest[0]]
		for ; n < len(rest) && s.groups[rest[n]] == s.groups[rest[0]] && size+s.sizes[rest[n]] <= s.limit; n++ {
			size += s.sizes[rest[n]]
		}
		if err := s.send(rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

// screen refuses an event that is not worth sending, and reports whether it did.
func (s *Sender) screen(event int) bool {
	var reason string
	if s.maxEvent > 0 && s.sizes[event] > s.maxEvent {
		reason = "the event takes " + strconv.Itoa(s.sizes[event]) + " bytes, and max_event_size is " + strconv.Itoa(s.maxEvent)
	} else if screener, ok := s.encoder.(Screener); ok {
		reason = screener.Screen(event)
	}
	if reason != "" {
		s.ledger.refuse(event, reason)
	}
	return reason != ""
}
