package taildir

import (
	"container/list"
	"errors"
	"time"

	"github.com/flumewasm/flumewasm/plugins/internal/records"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

type identity struct{ device, inode uint64 }

func identityOf(info *sdk.FileInfo) identity { return identity{info.Device, info.Inode} }

// file is an entry, and the file on disk that it is about. A lost one has only the entry.
type file struct {
	*records.Entry
	lost bool

	glob          *glob
	name, path    string       // in the last listing that had it; the entry's path follows once the content is checked
	listing       int          // the number of that listing
	info          sdk.FileInfo // the latest
	changed       time.Time    // when info was first seen as it is
	departed      bool         // no glob matches it now, but it is open
	awaitsListing bool
	current       bool // going by its name, it is a log itself
	archive       bool // or a compressed file
	checked       bool // under that name, it has been found to be the file that its entry is about

	content records.Content
	use     *list.Element // in source.open
	trouble records.Trouble
	survey  *survey
	copyOf  *records.Entry // what it was last found to be a copy of

	lane    *lane // while it is queued
	target  int64 // the size up to which it keeps its place in the lane; 0 before its first turn
	drained bool  // all of it is in events

	rotated  bool // it was moved aside, and has not been read to its end since
	finished bool // and its writer has gone on to another file
	yielded  bool // it has let the files that it replaced go first

	held     *remnant // the end that is held back, kept against a truncation
	previous *file    // the content that it had before one
}

// errMoved says that a file is not where the last listing had it.
var errMoved = errors.New("the file has moved")

// followed is false for an entry that is lost, or was and has been dropped.
func (f *file) followed() bool { return f.glob != nil }

// settled reports whether a file is in place, and holds no entry that could be another's.
func (f *file) settled() bool {
	return f.followed() && !f.departed && (f.checked && f.drained || f.blank())
}

// observe reports whether the file has changed.
func (f *file) observe(info *sdk.FileInfo) bool {
	changed := f.info.Size != info.Size || !f.info.Modified.Equal(info.Modified)
	if f.info = *info; changed {
		f.changed, f.drained = time.Now(), false
	}
	return changed
}

// reach opens a file if need be, and makes room for it.
func (s *source) reach(f *file) error {
	if f.use != nil {
		s.open.MoveToFront(f.use)
		return nil
	}
	opened, err := f.glob.OpenRead(f.name)
	if errors.Is(err, sdk.ErrNotFound) {
		return errMoved
	}
	if err != nil {
		return err
	}
	content := records.Content{File: opened}
	info, err := opened.Stat()
	if err == nil && !info.SameFile(f.info) {
		err = errMoved
	}
	if err == nil {
		err = content.Detect(&s.FileOptions)
	}
	if err != nil {
		content.Close()
		return err
	}
	s.makeRoom()
	f.content, f.use = content, s.open.PushFront(f)
	return nil
}

// makeRoom closes no file that could not be opened again, so those may pass the cap for a while.
func (s *source) makeRoom() {
	for at := s.open.Back(); at != s.open.Front() && s.open.Len() >= s.MaxOpenFiles; {
		f := at.Value.(*file)
		if at = at.Prev(); !f.departed && f != s.inflating {
			s.close(f)
		}
	}
}

func (s *source) close(f *file) {
	if f.use != nil {
		s.open.Remove(f.use)
		f.content.Close()
		f.use, f.held = nil, nil
	}
	s.rest(f)
}

// rest lets another compressed file be unpacked.
func (s *source) rest(f *file) {
	if s.inflating == f {
		f.content.Rest()
		s.inflating = nil
	}
}

// check makes sure that an open file is the one that its entry is about, or gives it a new entry.
// It returns the file that has the old entry then.
func (s *source) check(f *file) (previous *file, err error) {
	created, err := f.content.File.Created()
	if err != nil {
		return nil, err
	}
	same := !f.Predates(created)
	if f.content.Compressed() { // sampling would unpack it; reading it checks the rest
		same = same && (f.blank() || f.Size == f.info.Size || f.Path == f.path)
	} else if same {
		if same, err = f.content.StartsWith(&f.Position.Print); err != nil {
			return nil, err
		}
	}
	if !same {
		previous = s.renew(f)
	}
	if f.Created, f.checked = created, true; f.Path != f.path || f.Gone {
		s.families.remove(f)
		f.Path, f.rotated, f.Gone = f.path, f.Path != f.path, false
		s.families.add(f)
		if !f.blank() {
			s.ledger.Save(f.Entry)
		}
	}
	return previous, nil
}

// blank reports whether the entry says nothing that is worth keeping.
func (f *file) blank() bool { return f.Position.Fresh() && !f.Done }

// renew gives a new entry to a file whose content has been replaced.
func (s *source) renew(f *file) *file {
	previous := &file{Entry: f.Entry, held: f.held, checked: f.checked, listing: s.listings, changed: time.Now()}
	s.families.remove(f)
	s.rest(f)
	f.Entry = &records.Entry{Path: f.path, Inode: f.Inode}
	f.held, f.survey, f.previous = nil, nil, previous
	f.rotated, f.finished, f.yielded, f.drained = false, false, false, false
	s.families.add(f)

	if previous.Gone || !s.warned && previous.Path != f.path { // only its inode was used again
		f.previous = nil
	} else {
		previous.Gone = true
	}
	previous.Inode, previous.Created = 0, 0
	s.families.add(previous)
	s.lost.add(previous)
	s.ledger.Save(previous.Entry)
	return previous
}

// lose keeps only the entry of a file that is out of reach.
func (s *source) lose(f *file) {
	s.close(f)
	s.queue.remove(f)
	delete(s.timers.due, f)
	delete(s.files, identityOf(&f.info))
	if !f.drained && (!f.Done || f.Size != f.info.Size) {
		warnUnread(f, f.info.Size, "was deleted or moved out of the globs")
	}
	if f.departed && f.info.Links == 0 {
		f.Inode = 0
	}
	f.Gone = true
	s.ledger.Save(f.Entry)
	*f = file{Entry: f.Entry}
	s.lost.add(f)
}

// fail sets a file aside until it changes, or it is time to try again.
func (s *source) fail(f *file, err error) {
	f.trouble.Report(f.path, &f.info, err)
	s.queue.remove(f)
	s.rest(f)
}
