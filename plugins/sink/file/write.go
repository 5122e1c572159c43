package file

import (
	"errors"
	"slices"
	"sort"
	"strings"
	"time"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// texts holds each event of a batch as it will be written.
type texts interface{ Range(from, to int) []byte }

// run is a range of a batch's events.
type run struct{ from, to int }

// writeBatch assigns the events to files, commits the names of new files, and writes each file once.
func (s *sink) writeBatch() error {
	encoded, err := s.encode()
	if err != nil {
		return err
	}
	s.planned = s.planned[:0]
	if err := s.plan(encoded); err != nil {
		return err
	}
	if err := s.claim(s.planned); err != nil {
		return err
	}
	now := time.Now()
	for _, o := range s.planned {
		if err := s.write(o, encoded); err != nil {
			return err
		}
		o.runs, o.written = o.runs[:0], now
	}
	return nil
}

func (s *sink) encode() (texts, error) {
	if s.renderer != nil {
		return s.renderer.Render(&s.batch)
	}
	s.records.Encode(&s.batch)
	return &s.records, nil
}

func (s *sink) plan(encoded texts) error {
	if s.paths.Constant() && s.constant != "" {
		var o *output
		return s.place(&o, []byte(s.constant), encoded, run{0, s.batch.Len()})
	}
	groups, err := s.paths.Group(&s.batch)
	if err != nil {
		return err
	}
	s.buckets = append(s.buckets[:0], make([]*output, groups.Names.Len())...)
	if len(s.buckets) == 1 {
		s.constant = string(groups.Names.At(0))
		return s.place(&s.buckets[0], groups.Names.At(0), encoded, run{0, s.batch.Len()})
	}
	for from, to := 0, 0; from < s.batch.Len(); from = to {
		group := groups.Of(from)
		for to++; to < s.batch.Len() && groups.Of(to) == group; {
			to++
		}
		if err := s.place(&s.buckets[group], groups.Names.At(group), encoded, run{from, to}); err != nil {
			return err
		}
	}
	return nil
}

// place gives a run of one bucket's events to its file, or spreads it over several. known caches that file.
func (s *sink) place(known **output, bucket []byte, encoded texts, r run) error {
	for r.from < r.to {
		if *known == nil || (*known).full {
			o, err := s.outputFor(string(bucket))
			if err != nil {
				return s.refuse(err, r)
			}
			*known = o
		}
		o := *known
		end := s.fit(o, encoded, r)
		if end > r.from {
			if len(o.runs) == 0 {
				s.planned = append(s.planned, o)
			}
			o.runs = append(o.runs, run{r.from, end})
		}
		r.from = end
	}
	return nil
}

// fit returns the end of the part of r that o has room for, and counts it. An empty file has room for any one event.
func (s *sink) fit(o *output, encoded texts, r run) (end int) {
	if s.RollCount == 0 && s.RollSize == 0 {
		return r.to
	}
	count := r.to - r.from
	if s.RollCount > 0 {
		count = min(count, s.RollCount-o.events)
	}
	size := func(count int) sdk.Size { return sdk.Size(len(encoded.Range(r.from, r.from+count))) }
	if s.RollSize > 0 && o.text+size(count) > s.RollSize {
		count = sort.Search(count, func(n int) bool { return o.text+size(n+1) > s.RollSize })
		if o.full = true; o.events == 0 {
			count = max(count, 1)
		}
	}
	o.events, o.text = o.events+count, o.text+size(count)
	o.full = o.full || s.RollCount > 0 && o.events == s.RollCount || s.RollSize > 0 && o.text >= s.RollSize
	return r.from + count
}

// hopeless marks the error of a name that can never be written, however long the sink waits.
type hopeless struct{ error }

// refuse rejects events whose own headers led to a hopeless name. Any other error holds them in the channel.
func (s *sink) refuse(err error, runs ...run) error {
	if _, ok := errors.AsType[hopeless](err); !ok || !s.namedByEvents() {
		return err
	}
	for _, r := range runs {
		for i := r.from; i < r.to; i++ {
			s.batch.Event(i).Reject(err.Error())
		}
	}
	return nil
}

func (s *sink) namedByEvents() bool {
	return strings.Contains(strings.ReplaceAll(s.Path.Pattern(), "{{", ""), "{")
}

func (s *sink) write(o *output, encoded texts) error {
	if err := s.ensureOpen(o); err != nil {
		if o.made {
			return err
		}
		s.release(o)
		return s.refuse(err, o.runs...)
	}
	data, events := encoded.Range(o.runs[0].from, o.runs[0].to), o.runs[0].to-o.runs[0].from
	if len(o.runs) > 1 {
		s.scratch, events = s.scratch[:0], 0
		for _, r := range o.runs {
			s.scratch, events = append(s.scratch, encoded.Range(r.from, r.to)...), events+r.to-r.from
		}
		data = s.scratch
	}
	data, err := s.framing.frame(o, data, events)
	if err != nil {
		return err
	}
	if len(o.lead) > 0 {
		data, o.lead = slices.Concat(o.lead, data), nil
	}
	o.size, o.unsealed = o.size+int64(len(data)), true
	_, err = o.file.Write(data)
	return err
}
