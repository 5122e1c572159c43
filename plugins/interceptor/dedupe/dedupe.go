// Package dedupe is the interceptor that drops repeated events.
package dedupe

import (
	"encoding/binary"
	"hash/maphash"
	"time"

	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/stamp"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[interceptor]("dedupe", "Drops an event that repeats a recent one. What it remembers is lost at a restart.")
}

type interceptor struct {
	Headers   []string       `option:"headers" help:"Compare these headers instead of the body. An event where one of them is missing or empty always passes."`
	WithBody  bool           `option:"with_body" default:"false" help:"Compare the body as well as the headers."`
	MaxEvents int            `option:"max_events" default:"100000" min:"1" max:"1000000" help:"How many of the last events that passed are remembered."`
	MaxAge    *time.Duration `option:"max_age" min:"1ms" help:"Forget an event this long after it passed."`

	window     *window
	seeds      [2]maphash.Seed
	began      time.Time
	key        []byte
	duplicates int // since the last Settle
}

func (d *interceptor) Configure() error {
	for _, name := range d.Headers {
		if err := stamp.CheckName("headers", name); err != nil {
			return err
		}
	}
	maxAge := forever
	if d.MaxAge != nil {
		maxAge = *d.MaxAge
	}
	d.window = newWindow(d.MaxEvents, maxAge)
	d.seeds, d.began = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, time.Now()
	return nil
}

func (d *interceptor) InterceptBatch(b *sdk.Batch) error {
	now, unkeyed := time.Since(d.began), 0
	for i := range b.Len() {
		key, ok := d.keyOf(b.Event(i))
		if !ok {
			unkeyed++
		} else if !d.window.admit(fingerprint{maphash.Bytes(d.seeds[0], key), maphash.Bytes(d.seeds[1], key)}, now) {
			b.Event(i).Drop()
			d.duplicates++
		}
	}
	sdk.Count("unkeyed", unkeyed)
	return nil
}

func (d *interceptor) keyOf(e sdk.Event) (key []byte, ok bool) {
	if len(d.Headers) == 0 {
		return e.Body(), true
	}
	d.key = d.key[:0]
	for _, name := range d.Headers {
		value, _ := e.Header(name)
		if len(value) == 0 {
			return nil, false
		}
		d.key = append(binary.LittleEndian.AppendUint32(d.key, uint32(len(value))), value...)
	}
	if d.WithBody {
		d.key = append(d.key, e.Body()...)
	}
	return d.key, true
}

func (d *interceptor) Settle(committed bool) {
	if committed {
		d.window.commit()
		sdk.Count("duplicates", d.duplicates)
	} else {
		d.window.rollBack()
	}
	d.duplicates = 0
}
