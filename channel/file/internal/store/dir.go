package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/flumewasm/flumewasm/channel/file/internal/disk"
	"github.com/flumewasm/flumewasm/channel/file/internal/format"
	"github.com/flumewasm/flumewasm/channel/file/internal/index"
)

const (
	manifestName = "manifest"
	asideName    = "damaged"
	logSuffix    = ".wal"
)

// errHalfWritten says that a label may be half written, so that nothing more may be done in its directory.
var errHalfWritten = errors.New("cannot rewrite a label")

// Segment is a log file.
type Segment struct {
	*format.Codec
	Path string
	Size int64 // when the store was opened or prepared

	uneven bool // its two labels differ
}

// Dir is a data directory. Create and Delete are for one goroutine at a time.
//
// A log file is durable before the manifest lists it, and is listed before it holds a record.
// It leaves the manifest before it is removed.
type Dir struct {
	Path      string
	BadLabels []Place // each has an intact twin

	store    *Store
	manifest format.Manifest
	last     uint64 // the highest number that a log file has had

	stamped, rebuilt bool // it has a manifest; a repair will give it one
	found            []uint64
	leftovers        []string
	unreadable       []Place

	mu       sync.Mutex
	segments []*Segment
}

// Index returns the number by which extents name the directory.
func (d *Dir) Index() uint8 { return d.manifest.Dir }

func (d *Dir) blank() bool { return !d.stamped && !d.rebuilt }

func (d *Dir) manifestPath() string { return filepath.Join(d.Path, manifestName) }

func (d *Dir) logPath(number uint64) string { return filepath.Join(d.Path, logName(number)) }

func logName(number uint64) string { return fmt.Sprintf("log-%08d%s", number, logSuffix) }

func parseLogName(name string) (uint64, bool) {
	number, err := strconv.ParseUint(strings.TrimSuffix(strings.TrimPrefix(name, "log-"), logSuffix), 10, 48)
	return number, err == nil && number > 0 && logName(number) == name
}

// Segments returns the log files, oldest first.
func (d *Dir) Segments() []*Segment {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.segments)
}

func (d *Dir) segment(number uint64) *Segment {
	d.mu.Lock()
	defer d.mu.Unlock()
	i, ok := slices.BinarySearchFunc(d.segments, number, func(s *Segment, n uint64) int { return cmp.Compare(s.Segment, n) })
	if !ok {
		return nil
	}
	return d.segments[i]
}

// Create adds an empty log file, and returns it open.
func (d *Dir) Create() (*Segment, disk.File, error) {
	number := d.last + 1
	codec, err := format.NewCodec(d.store.ID, d.Index(), number, d.store.Keys)
	if err != nil {
		return nil, nil, err
	}
	segment := &Segment{Codec: codec, Path: d.logPath(number), Size: format.FirstRecord}
	f, err := d.store.Files.Open(segment.Path, disk.Create)
	if err != nil {
		return nil, nil, err
	}
	if err := d.enlist(segment, f); err != nil {
		f.Close()
		return nil, nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.last, d.segments = number, append(d.segments, segment)
	return segment, f, nil
}

func (d *Dir) enlist(segment *Segment, f disk.File) error {
	// Allocating first makes a full disk show here, and not in the sync.
	if err := f.Allocate(0, format.FirstRecord); err != nil {
		return err
	}
	if _, err := f.WriteAt(bytes.Repeat(segment.Label(), 2), 0); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	if err := d.store.Files.SyncDir(d.Path); err != nil {
		return err
	}
	files := slices.Clone(d.manifest.Files)
	files.Add(index.Range{From: segment.Segment, To: segment.Segment + 1})
	return d.list(files)
}

// Delete removes as many of the log files as the manifest has room to tell, oldest first, and returns them.
func (d *Dir) Delete(segments []*Segment) (deleted []*Segment, err error) {
	files := d.manifest.Files
	for _, segment := range segments {
		fewer := slices.Clone(files)
		if fewer.Remove(index.Range{From: segment.Segment, To: segment.Segment + 1}); len(fewer) < format.MaxFileRanges || len(fewer) <= len(files) {
			files, deleted = fewer, append(deleted, segment)
		}
	}
	if len(deleted) == 0 {
		return nil, nil
	}
	if err := d.list(files); err != nil {
		return nil, err
	}
	d.mu.Lock()
	d.segments = slices.DeleteFunc(d.segments, func(s *Segment) bool { return !files.Has(s.Segment) })
	d.mu.Unlock()
	for _, segment := range deleted {
		d.leftovers = append(d.leftovers, segment.Path)
	}
	return deleted, d.removeLeftovers()
}

// removeLeftovers needs no sync: a file that comes back is not in the manifest, and so is a leftover again.
func (d *Dir) removeLeftovers() (failed error) {
	d.leftovers = slices.DeleteFunc(d.leftovers, func(path string) bool {
		err := d.store.Files.Remove(path)
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			return true
		}
		failed = err
		return false
	})
	return failed
}

func (d *Dir) list(files index.Ranges) error {
	manifest := d.manifest
	manifest.Files = files
	if err := writeLabels(d.store.Files, d.manifestPath(), manifest.Label()); err != nil {
		return err
	}
	d.manifest.Files = files
	return nil
}

// writeLabels overwrites in place, which needs no free space. One copy is intact at every moment, provided that
// the second was intact before or that the first does not change.
func writeLabels(files disk.FS, path string, label []byte) error {
	f, err := files.Open(path, disk.Write)
	if err != nil {
		return err
	}
	defer f.Close()
	for _, offset := range [...]int64{0, format.LabelSize} {
		if _, err = f.WriteAt(label, offset); err == nil {
			err = f.Sync()
		}
		if err != nil {
			return fmt.Errorf("%w: %w", errHalfWritten, err)
		}
	}
	return nil
}
