// Package parsetime is the interceptor that reads an event's own time.
package parsetime

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/input"
	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/invalid"
	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/stamp"
	"github.com/flumewasm/flumewasm/plugins/internal/zone"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[interceptor]("parse_time", "Reads a time from the body or a header, and sets timestamp to it, in milliseconds since 1970.")
}

type interceptor struct {
	Formats          []string `option:"formats" default:"iso8601" help:"The formats to try, in order: iso8601, rfc3339, rfc1123, common_log, syslog, ctime, unix, unix_ms, unix_us, unix_ns, or one such as %d.%m.%Y %H:%M:%S."`
	Header           string   `option:"header" help:"The header that holds the time and nothing else. Without this, the time is searched for in the body."`
	TimeZone         string   `option:"time_zone" help:"The zone of a time that states none, as an IANA name such as UTC or Europe/Paris. Without this, the agent's own."`
	HeaderName       string   `option:"header_name" default:"timestamp" help:"The header to set."`
	PreserveExisting bool     `option:"preserve_existing" default:"false" help:"Pass over an event that already has that header."`
	invalid.Policy

	formats           []format
	zone              *zone.Zone
	missing, mismatch string // reasons
	digits            []byte
}

const errorHeader = "time_error"

func (*interceptor) Stateless() {}

func (p *interceptor) Configure() (err error) {
	mistakes := []error{stamp.CheckName("header_name", p.HeaderName)}
	if len(p.Formats) == 0 {
		mistakes = append(mistakes, sdk.OptionError("formats", errors.New("name at least one")))
	}
	for _, text := range p.Formats {
		f, err := compile(text)
		p.formats, mistakes = append(p.formats, f), append(mistakes, sdk.OptionError("formats", err))
	}
	p.missing = "the header " + p.Header + " is missing"
	p.mismatch = "the body has no time in the format " + strings.Join(p.Formats, " or ")
	if p.Header != "" {
		p.mismatch = "the header " + p.Header + " is not a time in the format " + strings.Join(p.Formats, " or ")
	}
	p.zone, err = zone.New(p.TimeZone)
	return errors.Join(append(mistakes, sdk.OptionError("time_zone", err))...)
}

func (p *interceptor) InterceptBatch(b *sdk.Batch) error {
	now := time.Now().Unix()
	for i := range b.Len() {
		e := b.Event(i)
		if p.PreserveExisting {
			if _, has := e.Header(p.HeaderName); has {
				continue
			}
		}
		if text, ok := input.Text(e, p.Header); !ok {
			p.Handle(e, errorHeader, p.missing)
		} else if millis, ok := p.read(text, now); !ok {
			p.Handle(e, errorHeader, p.mismatch)
		} else {
			p.digits = strconv.AppendInt(p.digits[:0], millis, 10)
			e.SetHeader(p.HeaderName, p.digits)
		}
	}
	p.Report()
	return p.zone.TakeError()
}

func (p *interceptor) read(text []byte, now int64) (millis int64, ok bool) {
	for _, f := range p.formats {
		var m moment
		if p.Header != "" {
			ok = f.parseWhole(&m, bytes.TrimSpace(text))
		} else {
			ok = f.search(&m, text)
		}
		if ok {
			return m.resolve(p.zone, now), true
		}
	}
	return 0, false
}
