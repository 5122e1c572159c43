package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/flumewasm/flumewasm/channel/file/internal/disk"
	"github.com/flumewasm/flumewasm/channel/file/internal/format"
)

const checkpointName = "checkpoint"

// CheckpointFile is a checkpoint as Open found it.
type CheckpointFile struct {
	Path string
	Err  error // why it cannot be used

	content *format.Checkpoint
}

func (s *Store) readCheckpoints() error {
	for _, dir := range s.CheckpointDirs {
		file := CheckpointFile{Path: filepath.Join(dir, checkpointName)}
		var owner string
		content, err := disk.ReadFile(s.Files, file.Path)
		if err == nil {
			file.content, owner, err = format.DecodeCheckpoint(content, s.Keys)
		}
		if newer := new(format.VersionError); errors.As(err, &newer) || errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("cannot read %s: %w", file.Path, err)
		}
		if file.Err = err; owner != "" && owner != s.ID {
			if err := s.foreignCheckpoint(file.Path); err != nil {
				return err
			}
			file.content, file.Err = nil, errors.New("its data is gone")
		}
		s.Checkpoints = append(s.Checkpoints, file)
	}
	return nil
}

func (s *Store) foreignCheckpoint(path string) error {
	if s.ID == "" {
		return s.missing(fmt.Errorf("%w, as %s shows", errNoData(s.DataDirs), path), "mount its disk or restore it")
	}
	return fmt.Errorf("%s belongs to another channel than the data directories do; correct the config, or delete that file, which loses nothing", path)
}

func (s *Store) newestFile() (newest CheckpointFile) {
	for _, file := range s.Checkpoints {
		if file.content != nil && (newest.content == nil || file.content.Sequence > newest.content.Sequence) {
			newest = file
		}
	}
	return newest
}

// newest returns the best checkpoint. With none, that is the empty channel.
func (s *Store) newest() *format.Checkpoint {
	if content := s.newestFile().content; content != nil {
		return content
	}
	return &format.Checkpoint{}
}

// SetAside renames a checkpoint that cannot be used, and returns its new path.
func (s *Store) SetAside(file CheckpointFile) (string, error) {
	path := file.Path + "." + asideName
	return path, s.Files.Rename(file.Path, path)
}

// WriteCheckpoint saves c in each checkpoint directory. A failure leaves the old one, which is as good but slower.
func (s *Store) WriteCheckpoint(c *format.Checkpoint) error {
	content, err := c.Encode(s.ID, s.Keys)
	if err != nil {
		return err
	}
	for _, dir := range s.CheckpointDirs {
		err = errors.Join(err, disk.Publish(s.Files, filepath.Join(dir, checkpointName), bytes.NewReader(content)))
	}
	return err
}
