// Package zone turns wall-clock times into instants.
package zone

import (
	"strconv"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

const secondsPerDay = 24 * 60 * 60

// Zone is a time zone. A guest has no zone database, so it has the agent render offsets, and keeps them.
type Zone struct {
	renderer *sdk.Renderer
	days     [256]day
	probe    sdk.Batch
	digits   []byte
	err      error
}

// day has the offsets from UTC, in seconds, around one date. No zone changes its clocks twice in three days.
type day struct {
	known         bool
	number        int64 // since 1970
	before, after int64
	change        int64 // the first Unix second that has after
}

// New takes an IANA name, or "" for the agent's own zone.
func New(name string) (*Zone, error) {
	renderer, err := sdk.NewRenderer(sdk.Format{Template: "%z", TimeZone: name, NoNewline: true})
	return &Zone{renderer: renderer}, err
}

// Instant returns the Unix time at which the zone's clocks show wall, which is counted as if it were UTC.
// A time that they show twice is the first; one that they skip is read as if they had not been changed yet.
func (z *Zone) Instant(wall int64) int64 {
	number := wall / secondsPerDay
	if wall%secondsPerDay < 0 {
		number--
	}
	d := &z.days[uint8(number)]
	if !d.known || d.number != number {
		*d = z.survey(number)
	}
	if wall-d.before >= d.change && wall-d.after >= d.change {
		return wall - d.after
	}
	return wall - d.before
}

func (z *Zone) survey(number int64) day {
	early, late := (number-1)*secondsPerDay, (number+2)*secondsPerDay // no offset reaches a day
	before, after := z.offsetAt(early), z.offsetAt(late)
	for before != after && late-early > 1 {
		if middle := early + (late-early)/2; z.offsetAt(middle) == before {
			early = middle
		} else {
			late = middle
		}
	}
	return day{z.err == nil, number, before, after, late}
}

func (z *Zone) offsetAt(seconds int64) int64 {
	z.probe.Reset()
	z.digits = strconv.AppendInt(z.digits[:0], 1000*seconds, 10)
	z.probe.Add(nil).SetHeader("timestamp", z.digits)
	texts, err := z.renderer.Render(&z.probe)
	if err != nil {
		z.err = err
		return 0
	}
	hhmm, _ := strconv.ParseInt(string(texts.Bytes()), 10, 64) // the kernel wrote it
	return hhmm/100*3600 + hhmm%100*60
}

// TakeError reports whether any instant since the last call was wrong, because the kernel failed.
func (z *Zone) TakeError() (err error) {
	err, z.err = z.err, nil
	return err
}
