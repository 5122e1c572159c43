// Package syslog is the source that takes syslog messages from a socket.
package syslog

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/flumewasm/flumewasm/plugins/internal/intake"
	"github.com/flumewasm/flumewasm/plugins/internal/syslog"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[source]("syslog", "Receives syslog in the layouts of RFC 5424 and RFC 3164, and makes headers of their fields.")
}

type source struct {
	Listen     sdk.Listener `option:"listen,required" choices:"tcp,udp,unix,unixgram" help:"The host:port to listen on, or the path of a socket."`
	EventSize  sdk.Size     `option:"event_size" default:"1MiB" min:"16B" max:"8MiB" help:"A longer message is cut here and gets the header truncated."`
	KeepFields []string     `option:"keep_fields" choices:"all,none,priority,version,timestamp,hostname,tag" help:"The fields to leave in the body, before the message. The tag is all that lies between the host and the message."`
	TimeZone   string       `option:"time_zone" help:"The zone of a time that states none, such as \"UTC\" or \"Europe/Paris\". The agent's own by default."`
	DataParams bool         `option:"structured_data_params" default:"true" help:"Also set a header sd.ID.NAME for each of the first 256 parameters of the structured data."`
	intake.Options

	server  intake.Server
	parser  syslog.Parser
	zone    *syslog.Zone
	keep    [5]bool
	keeps   bool
	invalid int // messages since the last commit

	second       int64 // of stamp
	stamp        []byte
	scratch, key []byte
}

const (
	statusHeader = "flume.syslog.status"
	maxParams    = 256
)

func (s *source) Configure() (err error) {
	for i, name := range [...]string{"priority", "version", "timestamp", "hostname", "tag"} {
		s.keep[i] = slices.Contains(s.KeepFields, name) || slices.Contains(s.KeepFields, "all")
		s.keeps = s.keeps || s.keep[i]
	}
	s.zone, err = syslog.NewZone(s.TimeZone)
	s.parser.Instant = s.zone.Instant
	s.server = intake.Server{Listener: &s.Listen, Syslog: true, Limit: int(s.EventSize), Option: "event_size", Add: s.add, Committed: s.committed}
	return errors.Join(sdk.OptionError("time_zone", err), s.server.Configure(s.Options))
}

func (s *source) Poll() error { return s.server.Poll() }
func (s *source) Stop() error { return s.server.Stop() }

func (s *source) committed(ok bool) {
	if ok {
		sdk.Count("invalid_messages", s.invalid)
	}
	if s.invalid = 0; s.zone.Err != nil {
		sdk.Error("took some times for UTC, as time_zone could not be applied: " + s.zone.Err.Error())
		s.zone.Err = nil
	}
}

func (s *source) add(b *sdk.Batch, text []byte, cut bool) sdk.Event {
	p := &s.parser
	if b.Len() == 0 {
		p.Now = time.Now().Unix()
	}
	if !p.Parse(text) {
		s.invalid++
		e := b.Add(text)
		e.SetHeaderString(statusHeader, "Invalid")
		return e
	}
	e := b.Add(s.body(text))
	e.SetHeaderString("Facility", strconv.Itoa(p.Priority/8))
	e.SetHeaderString("Severity", strconv.Itoa(p.Priority%8))
	if p.HasTime {
		e.SetHeader("timestamp", s.timestamp(p.Millis))
	}
	setField(e, "host", text, p.Host)
	setField(e, "app_name", text, p.App)
	setField(e, "proc_id", text, p.ProcID)
	setField(e, "msg_id", text, p.MsgID)
	if setField(e, "structured_data", text, p.Data); s.DataParams && p.Data.End > 0 {
		s.setParams(e, p.Data.Of(text))
	}
	if cut {
		e.SetHeaderString(statusHeader, "Incomplete")
	}
	return e
}

func setField(e sdk.Event, key string, text []byte, p syslog.Part) {
	if p.End > p.Start {
		e.SetHeader(key, p.Of(text))
	}
}

func (s *source) body(text []byte) []byte {
	p := &s.parser
	if !s.keeps {
		return text[p.BodyAt:]
	}
	s.scratch = s.scratch[:0]
	bounds := [...]int{0, p.VersionAt, p.TimeAt, p.HostAt, p.TagAt, p.BodyAt}
	for i, keep := range s.keep {
		if keep {
			s.scratch = append(s.scratch, text[bounds[i]:bounds[i+1]]...)
		}
	}
	s.scratch = append(s.scratch, text[p.BodyAt:]...)
	return s.scratch
}

// timestamp writes only the last three digits anew while the second stays the same.
func (s *source) timestamp(millis int64) []byte {
	second := millis / 1000
	if second != s.second || second <= 0 {
		s.second, s.stamp = second, strconv.AppendInt(s.stamp[:0], millis, 10)
		return s.stamp
	}
	digits, rest := s.stamp[len(s.stamp)-3:], uint32(millis-1000*second)
	digits[0], digits[1], digits[2] = '0'+byte(rest/100), '0'+byte(rest/10%10), '0'+byte(rest%10)
	return s.stamp
}

func (s *source) setParams(e sdk.Event, data []byte) {
	count := 0
	syslog.Params(data, func(id, name, value []byte) {
		if count++; count <= maxParams {
			s.key = append(append(append(append(s.key[:0], "sd."...), id...), '.'), name...)
			s.scratch = syslog.AppendValue(s.scratch[:0], value)
			e.SetHeaderBytes(s.key, s.scratch)
		}
	})
}
