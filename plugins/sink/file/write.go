package file

import (
	"errors"
	"slices"
	"time"

	"github.com/flumewasm/flumewasm/plugins/internal/layout"
)

// writeBatch assigns the events to files, commits the names of new files, and writes each file once.
func (s *sink) writeBatch() error {
	encoded, err := s.layout.Encode(&s.batch)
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
		o.runs, o.Written = o.runs[:0], now
	}
	return nil
}

func (s *sink) plan(encoded layout.Texts) error {
	s.buckets = s.buckets[:0]
	return s.layout.Sort(&s.batch, func(bucket int, path []byte, r layout.Run) error {
		if bucket == len(s.buckets) {
			s.buckets = append(s.buckets, nil)
		}
		return s.place(&s.buckets[bucket], path, encoded, r)
	})
}

// place gives a run of one bucket's events to its file, or spreads it over several. known caches that file.
func (s *sink) place(known **output, bucket []byte, encoded layout.Texts, r layout.Run) error {
	for r.From < r.To {
		if *known == nil || (*known).Full {
			o, err := s.outputFor(string(bucket))
			if err != nil {
				return s.refuse(err, r)
			}
			*known = o
		}
		o := *known
		end := s.Fit(&o.Gauge, encoded, r)
		if end > r.From {
			if len(o.runs) == 0 {
				s.planned = append(s.planned, o)
			}
			o.runs = append(o.runs, layout.Run{From: r.From, To: end})
		}
		r.From = end
	}
	return nil
}

// hopeless marks the error of a name that can never be written, however long the sink waits.
type hopeless struct{ error }

// refuse rejects events whose own headers led to a hopeless name. Any other error holds them in the channel.
func (s *sink) refuse(err error, runs ...layout.Run) error {
	if _, ok := errors.AsType[hopeless](err); !ok || !layout.NamedByEvents(s.Path.Pattern()) {
		return err
	}
	for _, r := range runs {
		for i := r.From; i < r.To; i++ {
			s.batch.Event(i).Reject(err.Error())
		}
	}
	return nil
}

func (s *sink) write(o *output, encoded layout.Texts) error {
	if err := s.ensureOpen(o); err != nil {
		if o.made {
			return err
		}
		s.release(o)
		return s.refuse(err, o.runs...)
	}
	data, events := encoded.Range(o.runs[0].From, o.runs[0].To), o.runs[0].To-o.runs[0].From
	if len(o.runs) > 1 {
		s.scratch, events = s.scratch[:0], 0
		for _, r := range o.runs {
			s.scratch, events = append(s.scratch, encoded.Range(r.From, r.To)...), events+r.To-r.From
		}
		data = s.scratch
	}
	data, err := s.layout.Frame(&o.marker, data, events)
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
