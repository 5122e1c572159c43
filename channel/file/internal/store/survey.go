package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/flumewasm/flumewasm/channel/file/internal/disk"
	"github.com/flumewasm/flumewasm/channel/file/internal/format"
	"github.com/flumewasm/flumewasm/channel/file/internal/index"
)

func (d *Dir) readManifest() error {
	names, err := d.store.Files.List(d.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read the data directory: %w", err)
	}
	for _, name := range names {
		if number, ok := parseLogName(name); ok {
			d.found = append(d.found, number)
		}
	}
	slices.Sort(d.found)
	problem := "is missing"
	if slices.Contains(names, manifestName) {
		content, err := disk.ReadFile(d.store.Files, d.manifestPath())
		if err == nil {
			d.manifest, err = format.DecodeManifest(content)
		}
		if err == nil {
			d.stamped = true
			d.noteBadLabels(d.manifestPath(), content, func(p []byte) error { _, err := format.DecodeManifest(p); return err })
			return nil
		}
		if problem = "is damaged"; !errors.Is(err, format.ErrDamaged) {
			return fmt.Errorf("cannot read %s: %w", d.manifestPath(), err)
		}
	} else if len(d.found) == 0 {
		return nil
	}
	if d.store.Purpose != ToRepair {
		return fmt.Errorf("%s %s; restore it, or run `flumewasm channel repair` to rebuild it from the log files", d.manifestPath(), problem)
	}
	d.store.GivenUp = append(d.store.GivenUp, fmt.Errorf("%s %s", d.manifestPath(), problem))
	return d.rebuildManifest()
}

func (d *Dir) noteBadLabels(path string, content []byte, decode func([]byte) error) {
	for at := 0; at < format.FirstRecord; at += format.LabelSize {
		if len(content) < at+format.LabelSize || decode(content[at:][:format.LabelSize]) != nil {
			d.BadLabels = append(d.BadLabels, Place{Path: path, Stretch: format.Stretch{From: int64(at), To: int64(at + format.LabelSize)}, dir: d})
		}
	}
}

func (d *Dir) rebuildManifest() error {
	for _, number := range d.found {
		labels, _, err := d.readStart(number)
		if err != nil {
			return err
		}
		if id, err := format.DecodeIdentity(labels); err == nil {
			d.manifest = format.Manifest{Channel: id.Channel, Dir: id.Dir, Members: 1 << id.Dir}
			d.rebuilt = true
			break
		}
	}
	return nil
}

func (d *Dir) readStart(number uint64) (labels []byte, size int64, err error) {
	f, err := d.store.Files.Open(d.logPath(number), disk.Read)
	if err != nil {
		return nil, 0, err
	}
	defer f.Close()
	if size, err = f.Size(); err != nil {
		return nil, 0, err
	}
	labels = make([]byte, min(size, format.FirstRecord))
	_, err = io.ReadFull(io.NewSectionReader(f, 0, size), labels)
	return labels, size, err
}

// readLabels sorts the log files into those of the log, leftovers of a crash, and unreadable ones.
func (d *Dir) readLabels() error {
	listed := d.manifest.Files
	d.last = max(listed.End(), 1) - 1
	for _, r := range listed {
		for number := r.From; number < r.To; number++ {
			if _, ok := slices.BinarySearch(d.found, number); ok {
				continue
			}
			if err := d.store.missing(fmt.Errorf("the log file %s is missing", d.logPath(number)), "restore it"); err != nil {
				return err
			}
		}
	}
	d.manifest.Files = nil
	for _, number := range d.found {
		if err := d.readLabel(number, listed); err != nil {
			return err
		}
	}
	if mark := d.store.newest().Marks[d.Index()]; !d.blank() && mark.Segment > d.last {
		d.last = mark.Segment
		return d.store.missing(fmt.Errorf("the checkpoint names the log file %s, which is newer than its directory", d.logPath(mark.Segment)),
			"restore the data and the checkpoint from one backup")
	}
	return nil
}

func (d *Dir) readLabel(number uint64, listed index.Ranges) error {
	path := d.logPath(number)
	labels, size, err := d.readStart(number)
	if err != nil {
		return fmt.Errorf("cannot read the log: %w", err)
	}
	if d.stamped && !listed.Has(number) {
		if number < listed.End() || size <= format.FirstRecord {
			d.leftovers = append(d.leftovers, path)
			return nil
		}
		if d.store.Purpose != ToRepair {
			return fmt.Errorf("the log file %s is newer than %s; run `flumewasm channel repair` to take it in", path, d.manifestPath())
		}
	}
	d.last = max(d.last, number)
	id, err := format.DecodeIdentity(labels)
	if errors.Is(err, format.ErrDamaged) || err == nil && (id.Channel != d.manifest.Channel || id.Dir != d.Index() || id.Segment != number) {
		d.unreadable = append(d.unreadable, Place{Path: path, Stretch: format.Stretch{To: size}, dir: d})
		return d.store.missing(fmt.Errorf("the log file %s does not start as this channel's file of that name", path), "restore it")
	}
	var codec *format.Codec
	if err == nil {
		codec, err = id.Codec(d.store.Keys)
	}
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	d.noteBadLabels(path, labels, func(p []byte) error { _, err := format.DecodeIdentity(p); return err })
	even := len(labels) == format.FirstRecord && bytes.Equal(labels[:format.LabelSize], labels[format.LabelSize:])
	d.segments = append(d.segments, &Segment{Codec: codec, Path: path, Size: max(size, format.FirstRecord), uneven: !even})
	d.manifest.Files.Add(index.Range{From: number, To: number + 1})
	return nil
}
