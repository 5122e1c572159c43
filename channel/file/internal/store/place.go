package store

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path/filepath"

	"github.com/flumewasm/flumewasm/channel/file/internal/disk"
	"github.com/flumewasm/flumewasm/channel/file/internal/format"
)

// Place is a stretch of a file in a data directory.
type Place struct {
	Path string
	format.Stretch

	dir     *Dir
	segment *Segment // set where it is damage between records
}

// SetAside copies the bytes to the directory's folder for damage, and returns the copy's path.
// The name tells the file, offset and content, so doing it again makes no second copy.
func (p Place) SetAside() (string, error) {
	files := p.dir.store.Files
	f, err := files.Open(p.Path, disk.Read)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, io.NewSectionReader(f, p.From, p.To-p.From)); err != nil {
		return "", err
	}
	folder := filepath.Join(p.dir.Path, asideName)
	if err := disk.MakeDirs(files, folder); err != nil {
		return "", err
	}
	path := filepath.Join(folder, fmt.Sprintf("%s.%d.%08x", filepath.Base(p.Path), p.From, sum.Sum32()))
	return path, disk.Publish(files, path, io.NewSectionReader(f, p.From, p.To-p.From))
}

// Cover makes readers skip damage that FindDamage returned.
func (p Place) Cover() error {
	return p.change(func(f disk.File) error {
		size, err := f.Size()
		if err != nil {
			return err
		}
		if p.To >= size {
			p.segment.Size = p.From
			return f.Truncate(p.From)
		}
		if p.To-p.From < format.HeaderSize {
			return fmt.Errorf("%s: %d stray bytes at offset %d are too few to cover", p.Path, p.To-p.From, p.From)
		}
		_, err = f.WriteAt(p.segment.Filler(p.From, p.To-p.From), p.From)
		return err
	})
}

func (p Place) cutOff() error {
	return p.change(func(f disk.File) error { return f.Truncate(p.From) })
}

// rewrite writes the bytes again. After a failed sync they can be in the page cache, marked clean, and not on the disk.
func (p Place) rewrite() error {
	return p.change(func(f disk.File) error {
		_, err := io.Copy(io.NewOffsetWriter(f, p.From), io.NewSectionReader(f, p.From, p.To-p.From))
		return err
	})
}

func (p Place) change(change func(disk.File) error) error {
	f, err := p.dir.store.Files.Open(p.Path, disk.Write)
	if err != nil {
		return err
	}
	if err = change(f); err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}
