package file

import (
	"slices"
	"sync"
	"time"

	"github.com/flumewasm/flumewasm/channel/file/internal/disk"
	"github.com/flumewasm/flumewasm/channel/file/internal/format"
	"github.com/flumewasm/flumewasm/channel/file/internal/index"
	"github.com/flumewasm/flumewasm/channel/file/internal/store"
)

// lane is the writing of one data directory. The channel's mu guards what is not said to be otherwise.
type lane struct {
	dir *store.Dir

	// changing is held, before mu, to create, grow, roll or delete files. Changing files, active,
	// or a file's handle or allocation needs both locks, so reading them needs either.
	changing sync.Mutex
	released bool
	files    []*logFile // oldest first: finished ones, the active one, spares
	active   int

	credit    int64     // bytes that may be put before the free space is measured again
	creditEnd time.Time // or when it must be
	starved   bool      // the last put found no space

	queue   []*record
	writing bool
	writer  format.Writer // belongs to whoever set writing
	pace    pace
}

// logFile is a log file as its writer sees it.
type logFile struct {
	*store.Segment
	handle    disk.File // nil once the file is finished
	end       int64     // of its records, pending ones too
	allocated int64
	sealed    bool        // it may take no more records
	pending   int         // records
	positions index.Range // that span the events that it may hold
}

func (l *lane) current() *logFile { return l.files[l.active] }

func (l *lane) spares() []*logFile { return l.files[l.active+1:] }

func (f *logFile) empty() bool { return f.end == format.FirstRecord }

func (f *logFile) hold(r index.Range) {
	if f.positions.Len() == 0 {
		f.positions.From = r.From
	}
	f.positions.To = r.To
}

// addLane goes on in the file where the directory's log ends.
func (c *Channel) addLane(d *store.Dir) error {
	l := &lane{dir: d}
	c.lanes = append(c.lanes, l)
	end := c.state.Marks[d.Index()]
	byNumber := map[uint64]*logFile{}
	for _, segment := range d.Segments() {
		f := &logFile{Segment: segment, end: segment.Size, allocated: segment.Size}
		l.files, byNumber[segment.Segment] = append(l.files, f), f
		if segment.Segment < end.Segment {
			l.active++
			continue
		}
		var err error
		if f.handle, err = c.tuning.files.Open(f.Path, disk.Write); err != nil {
			return err
		}
	}
	for _, run := range c.state.Queue.Runs() {
		if f := byNumber[run.Segment]; f != nil && run.Dir == d.Index() {
			f.hold(run.Range)
		}
	}
	if l.active == len(l.files) {
		if err := c.addFile(l); err != nil {
			return err
		}
	}
	// A checkpoint may point past this file's end, or at a later file that is gone. Records must not go behind that.
	f, spares := l.current(), l.spares()
	f.sealed = f.KeyName != c.store.Keys.Active || f.Segment.Segment == end.Segment && f.end < end.Offset ||
		len(spares) > 0 && spares[0].Segment.Segment != f.Segment.Segment+1
	if err := c.restock(l); store.IsFinal(err) {
		return err
	}
	return nil
}

// addFile needs l.changing.
func (c *Channel) addFile(l *lane) error {
	segment, handle, err := l.dir.Create()
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	l.files = append(l.files, &logFile{Segment: segment, handle: handle, end: segment.Size, allocated: segment.Size})
	return nil
}

// roll makes the first spare the active file. It needs l.changing and mu.
func (c *Channel) roll(l *lane) {
	l.active++
	c.askForUpkeep()
}

// consumed reports whether f holds no live event and no pending record. It needs mu.
func (c *Channel) consumed(f *logFile) bool {
	if f.pending > 0 {
		return false
	}
	runs := c.state.Queue.After(f.positions.From)
	return f.positions.Len() == 0 || len(runs) == 0 || runs[0].From >= f.positions.To
}

func (c *Channel) anyWriting() bool {
	return slices.ContainsFunc(c.lanes, func(l *lane) bool { return l.writing })
}
