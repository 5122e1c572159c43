package taildir

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/flumewasm/flumewasm/plugins/internal/records"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// list finds the files that have come, changed, moved or gone, and queues them from the oldest.
func (s *source) list() {
	start := time.Now()
	s.listings++
	var changed []*file
	for _, g := range s.globs {
		changed = s.listGlob(g, changed)
	}
	for _, f := range s.files {
		if f.listing != s.listings && s.followDeparted(f) {
			changed = append(changed, f)
		}
	}
	s.prune()
	s.schedule.Listed(start, s.PollDelay)

	slices.SortFunc(changed, byAge)
	for _, f := range changed {
		s.queue.push(f)
	}
	for _, f := range slices.Backward(changed) { // what is open can still be read when it is rotated before its turn
		if s.open.Len() < s.MaxOpenFiles && !f.Done {
			_ = s.reach(f) // its turn meets any error again
		}
	}
}

// byAge puts rotated files before the logs themselves, and breaks a tie by name: app.log.2 is older than app.log.1.
func byAge(a, b *file) int {
	if a.current != b.current {
		if a.current {
			return 1
		}
		return -1
	}
	return cmp.Or(a.info.Modified.Compare(b.info.Modified), strings.Compare(b.path, a.path))
}

func (s *source) listGlob(g *glob, changed []*file) []*file {
	var err error
	if s.listed, err = g.List(s.listed, sdk.Scope{}); err != nil {
		if err.Error() != g.failure {
			sdk.Error(err.Error())
		}
		g.failure = err.Error()
		for _, f := range g.files { // nothing says that they are gone
			f.listing = s.listings
		}
		return changed
	}
	g.failure = ""
	for i := range s.listed { // a file with several names keeps the one that it has
		info := &s.listed[i]
		if f := g.files[info.Name]; f != nil && f.glob == g && f.name == info.Name && f.info.SameFile(*info) && f.listing != s.listings {
			changed = s.note(f, info, changed)
		}
	}
	clear(g.files)
	for i := range s.listed {
		info := &s.listed[i]
		f := s.files[identityOf(info)]
		if f == nil || f.listing != s.listings {
			f = s.place(f, g, info)
			changed = s.note(f, info, changed)
		}
		g.files[info.Name] = f
	}
	return changed
}

// place gives a name to a file that has moved or, with nil, is new. Its turn checks what the inode suggests.
func (s *source) place(f *file, g *glob, info *sdk.FileInfo) *file {
	full := path.Join(g.Dir(), info.Name)
	if f == nil {
		if f = s.lost.find(info.Inode, full); f == nil {
			f = &file{Entry: &records.Entry{Path: full, Inode: info.Inode}}
			s.families.add(f)
		}
		f.lost, s.files[identityOf(info)] = false, f
	}
	f.glob, f.name, f.path, f.departed, f.awaitsListing = g, info.Name, full, false, true
	f.current, f.archive, f.checked = isCurrent(full), unpackedName(info.Name) != info.Name, false
	f.rotated = f.rotated || f.Path != full
	return f
}

func (s *source) note(f *file, info *sdk.FileInfo, changed []*file) []*file {
	f.listing, f.departed = s.listings, false
	if f.observe(info) || f.awaitsListing || f.survey != nil || f.trouble.Over(info) {
		changed = append(changed, f)
	}
	f.awaitsListing = false
	return changed
}

// followDeparted reports whether a file that no glob matches needs a turn, and lets go of one that is over.
func (s *source) followDeparted(f *file) bool {
	if f.use == nil {
		s.lose(f)
		return false
	}
	info, err := f.content.File.Stat()
	if err != nil {
		s.lose(f)
		return false
	}
	if f.observe(&info) || !f.departed || f.awaitsListing {
		f.departed, f.rotated, f.awaitsListing, f.changed = true, true, false, time.Now()
		return true
	}
	if f.lane != nil || time.Since(f.changed) < s.RotateWait {
		return false
	}
	if writers, _ := f.content.File.Writers(); writers.Open {
		return false
	}
	if !f.drained && !f.finished {
		f.finished = true
		return true
	}
	s.lose(f)
	return false
}
