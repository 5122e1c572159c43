package parsetime

import "github.com/flumewasm/flumewasm/plugins/internal/zone"

import "time"

const secondsPerDay = 24 * 60 * 60

// moment is a time as it was written.
type moment struct {
	year, month, day, yearDay    int // 0 where the format has none
	hour, minute, second, millis int
	afternoon                    bool

	offset int // seconds east of UTC
	zoned  bool

	unixMillis int64
	isUnix     bool
}

// settle completes a moment that has been read, and reports whether its day exists.
func (m *moment) settle() bool {
	if m.afternoon {
		m.hour += 12
	}
	switch {
	case m.isUnix:
		return true
	case m.yearDay > 0:
		m.month, m.day = 1, m.yearDay
		return m.yearDay <= 365 || isLeap(m.year)
	}
	return m.existsIn(m.year) // year 0 is a leap year
}

func isLeap(year int) bool { return year%4 == 0 && (year%100 != 0 || year%400 == 0) }

func (m *moment) existsIn(year int) bool {
	switch m.month {
	case 2:
		return m.day <= 28 || m.day == 29 && isLeap(year)
	case 4, 6, 9, 11:
		return m.day <= 30
	}
	return true
}

// resolve returns Unix milliseconds. Without a year it takes the nearest past one, allowing a day for a sender's clock or zone.
func (m *moment) resolve(z *zone.Zone, now int64) int64 {
	switch {
	case m.isUnix:
		return m.unixMillis + int64(m.millis)
	case m.year != 0:
		return 1000*m.secondsIn(m.year, z) + int64(m.millis)
	}
	latest := now + secondsPerDay
	for year := time.Unix(latest+secondsPerDay, 0).UTC().Year(); ; year-- {
		if !m.existsIn(year) {
			continue
		}
		if seconds := m.secondsIn(year, z); seconds <= latest {
			return 1000*seconds + int64(m.millis)
		}
	}
}

func (m *moment) secondsIn(year int, z *zone.Zone) int64 {
	wall := time.Date(year, time.Month(m.month), m.day, m.hour, m.minute, m.second, 0, time.UTC).Unix()
	if m.zoned {
		return wall - int64(m.offset)
	}
	return z.Instant(wall)
}
