package syslog

import (
	"strconv"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// Zone gives a Parser its Instant. A guest has no zone database, so it has the render kernel write offsets.
type Zone struct {
	Err error // of the kernel; the instants since then may be wrong

	renderer *sdk.Renderer
	probe    sdk.Batch
	quarters [128]struct{ number, offset int64 } // clocks change on the quarter hour
}

// NewZone takes an IANA name, or "" for the agent's own zone.
func NewZone(name string) (*Zone, error) {
	renderer, err := sdk.NewRenderer(sdk.Format{Template: "%z", TimeZone: name, NoNewline: true})
	return &Zone{renderer: renderer}, err
}

// Instant takes the first of a time that the clocks show twice.
func (z *Zone) Instant(wall int64) int64 {
	number := wall / (15 * 60)
	q := &z.quarters[uint64(number)%uint64(len(z.quarters))]
	if q.number != number || number == 0 {
		q.offset = z.offsetAt(wall - secondsPerDay)
		if then := z.offsetAt(wall - q.offset); then != q.offset && z.offsetAt(wall-then) == then {
			q.offset = then
		}
		if q.number = number; z.Err != nil {
			q.number = 0
		}
	}
	return wall - q.offset
}

func (z *Zone) offsetAt(unix int64) int64 {
	z.probe.Reset()
	z.probe.Add(nil).SetHeaderString("timestamp", strconv.FormatInt(1000*unix, 10))
	texts, err := z.renderer.Render(&z.probe)
	if err != nil {
		z.Err = err
		return 0
	}
	hhmm, _ := strconv.ParseInt(string(texts.Bytes()), 10, 64) // the kernel wrote it
	return hhmm/100*3600 + hhmm%100*60
}
