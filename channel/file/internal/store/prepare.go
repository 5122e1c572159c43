package store

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/flumewasm/flumewasm/channel/file/internal/disk"
	"github.com/flumewasm/flumewasm/channel/file/internal/format"
)

// Unreadable returns the files that a repair gives up. Prepare removes them.
func (s *Store) Unreadable() (files []Place) {
	for _, d := range s.Dirs {
		files = append(files, d.unreadable...)
	}
	return files
}

// Prepare makes the directories say, durably, what the replay found, so that records can be added.
// It cuts off the tails: set them aside first.
func (s *Store) Prepare(r *Recovery) error {
	if err := s.makeDirs(); err != nil {
		return err
	}
	if err := s.stamp(); err != nil {
		return err
	}
	for _, place := range r.unproven {
		if err := place.rewrite(); err != nil {
			return err
		}
	}
	for _, tail := range r.Tails {
		if err := tail.cutOff(); err != nil {
			return err
		}
	}
	for _, d := range s.Dirs {
		if err := d.prepare(r.Marks[d.Index()]); err != nil {
			return err
		}
	}
	for index := range r.Marks {
		if s.Dir(index) == nil {
			delete(r.Marks, index)
		}
	}
	return nil
}

func (s *Store) makeDirs() error {
	dirs := slices.Clone(s.CheckpointDirs)
	for _, d := range s.Dirs {
		if d.blank() {
			dirs = append(dirs, d.Path)
		}
	}
	for _, dir := range dirs {
		if err := disk.MakeDirs(s.Files, dir); err != nil {
			return fmt.Errorf("cannot create the directory: %w", err)
		}
	}
	before := len(s.locked)
	if err := s.lockAll(); err != nil {
		return err
	}
	for _, dir := range s.locked[before:] {
		if names, _ := s.Files.List(dir); slices.Contains(names, manifestName) {
			return errInUse(dir) // another agent came and went since Open
		}
	}
	return nil
}

// stamp gives every directory a manifest before any manifest demands that directory.
func (s *Store) stamp() error {
	if s.ID == "" {
		s.ID = rand.Text()
	}
	var members uint64
	for _, d := range s.Dirs {
		if d.blank() {
			if s.everMembers == 1<<format.MaxDirs-1 {
				return fmt.Errorf("cannot add the data directory %s: the channel has used %d already", d.Path, format.MaxDirs)
			}
			d.manifest = format.Manifest{Channel: s.ID, Dir: uint8(bits.TrailingZeros64(^s.everMembers))}
			s.everMembers |= 1 << d.Index()
		}
		members |= 1 << d.Index()
		if err := d.stamp(); err != nil {
			return err
		}
	}
	for _, d := range s.Dirs {
		if d.manifest.Members != members || d.manifest.Epoch != s.epoch {
			d.manifest.Members, d.manifest.Epoch = members, s.epoch
			if err := d.list(d.manifest.Files); err != nil {
				return err
			}
		}
	}
	return nil
}

// stamp writes the manifest even if nothing has changed: the last process may have died, or its sync failed, halfway.
func (d *Dir) stamp() error {
	if len(d.manifest.Files) > format.MaxFileRanges {
		return fmt.Errorf("%s has too many gaps between its log files", d.Path)
	}
	if d.stamped && len(d.store.GivenUp) == 0 {
		if err := d.store.Files.SyncDir(d.Path); err != nil {
			return err
		}
		return d.list(d.manifest.Files)
	}
	if !d.stamped {
		d.manifest.Members, d.manifest.Epoch = d.store.members, d.store.epoch
	}
	d.stamped = true
	return disk.Publish(d.store.Files, d.manifestPath(), bytes.NewReader(bytes.Repeat(d.manifest.Label(), 2)))
}

func (d *Dir) prepare(end format.Mark) error {
	for _, file := range d.unreadable {
		d.leftovers = append(d.leftovers, file.Path)
	}
	if err := d.removeLeftovers(); err != nil {
		return err
	}
	for _, segment := range d.segments {
		if segment.Segment >= end.Segment {
			segment.Size = min(segment.Size, startIn(segment, end))
		}
		if err := d.relabel(segment); err != nil {
			return err
		}
	}
	return nil
}

// relabel mends a file's labels, and gives an empty file the active key.
func (d *Dir) relabel(segment *Segment) error {
	keys := d.store.Keys
	if segment.uneven {
		if err := writeLabels(d.store.Files, segment.Path, segment.Label()); err != nil {
			return err
		}
	}
	if segment.Size > format.FirstRecord || segment.KeyName == keys.Active {
		return nil
	}
	codec, err := format.NewCodec(d.store.ID, d.Index(), segment.Segment, keys)
	if err != nil {
		return err
	}
	// The cache may show a second label that a failed sync kept from the disk.
	err = writeLabels(d.store.Files, segment.Path, segment.Label())
	if err == nil {
		err = writeLabels(d.store.Files, segment.Path, codec.Label())
	}
	segment.Codec = codec
	return err
}

// IsFinal reports whether an error leaves the disk in a state that is not known.
func IsFinal(err error) bool {
	var failed *disk.SyncError
	return errors.As(err, &failed) || errors.Is(err, errHalfWritten)
}
