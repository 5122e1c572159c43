// Package store is the directories of a file channel: it locks them, checks that they are all there,
// replays them, and adds and deletes their files in an order that survives a crash.
//
// Open and Replay change no byte. Every refusal comes from them, before Prepare changes the first.
package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/bits"
	"slices"

	"github.com/flumewasm/flumewasm/channel/file/internal/disk"
	"github.com/flumewasm/flumewasm/channel/file/internal/format"
)

// Purpose says why a store is opened.
type Purpose int

// The purposes.
const (
	ToRead   Purpose = iota // shares its locks with other readers
	ToRun                   // refuses when a file or directory is missing
	ToRepair                // gives up what is missing, and lists it in GivenUp
)

// Options says where a store is.
type Options struct {
	Files          disk.FS
	DataDirs       []string
	CheckpointDirs []string // the checkpoint's, then the backup's if there is one
	Keys           format.Keys
	Purpose        Purpose
}

// Store is a channel's directories, locked.
type Store struct {
	Options
	ID          string // empty until Prepare, when the channel is new
	Dirs        []*Dir
	Checkpoints []CheckpointFile
	GivenUp     []error

	members, epoch uint64
	everMembers    uint64
	locked         []string
	locks          []io.Closer
}

const repairAdvice = "or run `flumewasm channel repair` to go on without the events that it held"

// Open locks the directories that exist, and reads what describes them.
func Open(options Options) (*Store, error) {
	s := &Store{Options: options}
	for _, step := range []func() error{s.lockAll, s.readManifests, s.readCheckpoints, s.checkMembers, s.readLabels} {
		if err := step(); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

// Close unlocks the directories.
func (s *Store) Close() (err error) {
	for _, lock := range s.locks {
		err = errors.Join(err, lock.Close())
	}
	s.locks, s.locked = nil, nil
	return err
}

// missing refuses to go on, unless this is a repair.
func (s *Store) missing(what error, advice string) error {
	if s.Purpose == ToRepair {
		s.GivenUp = append(s.GivenUp, what)
		return nil
	}
	return fmt.Errorf("%w; %s, %s", what, advice, repairAdvice)
}

func (s *Store) lockAll() error {
	if dirs := s.CheckpointDirs; len(dirs) == 2 && s.Files.Same(dirs[0], dirs[1]) {
		return fmt.Errorf("backup_checkpoint_dir: %s is also the checkpoint_dir %s; a backup needs a directory of its own", dirs[1], dirs[0])
	}
	for i, dir := range s.DataDirs {
		for _, other := range s.DataDirs[:i] {
			if s.Files.Same(dir, other) {
				return fmt.Errorf("data_dirs: %s and %s are one directory; name it once", other, dir)
			}
		}
	}
	for _, dir := range slices.Concat(s.DataDirs, s.CheckpointDirs) {
		if slices.ContainsFunc(s.locked, func(other string) bool { return s.Files.Same(dir, other) }) {
			continue
		}
		switch lock, err := s.Files.Lock(dir, s.Purpose != ToRead); {
		case err == nil:
			s.locked, s.locks = append(s.locked, dir), append(s.locks, lock)
		case errors.Is(err, disk.ErrLocked):
			return errInUse(dir)
		case !errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("cannot use the directory: %w", err)
		}
	}
	return nil
}

func errInUse(dir string) error {
	return fmt.Errorf("%s is in use: another agent, channel or `flumewasm channel` command has it locked; stop that one, or give each channel directories of its own", dir)
}

func (s *Store) readManifests() error {
	for _, path := range s.DataDirs {
		d := &Dir{Path: path, store: s}
		if err := d.readManifest(); err != nil {
			return err
		}
		for _, other := range s.Dirs {
			switch {
			case d.blank() || other.blank():
			case d.manifest.Channel != other.manifest.Channel:
				return fmt.Errorf("the data directories %s and %s belong to different channels; correct data_dirs", other.Path, path)
			case d.Index() == other.Index():
				return fmt.Errorf("the data directories %s and %s are copies of one another; remove one from data_dirs", other.Path, path)
			}
		}
		if s.Dirs = append(s.Dirs, d); !d.blank() {
			s.ID, s.epoch = d.manifest.Channel, max(s.epoch, d.manifest.Epoch)
		}
	}
	return nil
}

func (s *Store) checkMembers() error {
	var present uint64
	var blank []string
	for _, d := range s.Dirs {
		if d.blank() {
			blank = append(blank, d.Path)
			continue
		}
		present |= 1 << d.Index()
		if d.manifest.Epoch == s.epoch {
			s.members |= d.manifest.Members
		}
	}
	for _, d := range s.Dirs {
		if !d.blank() && d.manifest.Epoch < s.epoch && s.members&(1<<d.Index()) == 0 {
			return fmt.Errorf("the data directory %s was given up by a repair, and the channel has gone on without it; move its files away, or remove it from data_dirs", d.Path)
		}
	}
	s.everMembers = s.members | present
	if s.members&^present == 0 {
		return nil
	}
	total, found := bits.OnesCount64(s.members), bits.OnesCount64(s.members&present)
	s.members, s.epoch = s.members&present, s.epoch+1
	if len(blank) > 0 {
		return s.missing(errNoData(blank), "mount its disk or restore it")
	}
	return s.missing(fmt.Errorf("a data directory is missing: the channel was written to %d, and data_dirs names only %d of them", total, found),
		"name it again")
}

func errNoData(dirs []string) error {
	if len(dirs) == 1 {
		return fmt.Errorf("the data directory %s is missing or empty, but the channel has used it", dirs[0])
	}
	return fmt.Errorf("the data directories %q are missing or empty, but the channel has used at least one of them", dirs)
}

func (s *Store) readLabels() error {
	for _, d := range s.Dirs {
		if err := d.readLabels(); err != nil {
			return err
		}
	}
	return nil
}

// Dir returns the directory that has the index, or nil.
func (s *Store) Dir(index uint8) *Dir {
	for _, d := range s.Dirs {
		if !d.blank() && d.Index() == index {
			return d
		}
	}
	return nil
}
