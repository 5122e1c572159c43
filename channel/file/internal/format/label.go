package format

// A label opens every file. Its first and last fields keep their places in every version, so that a
// newer format is never taken for damage:
//
//	8 bytes magic | u32 version | fields, then zeros | u32 checksum of the 508 bytes before it
//
// Manifests and log files hold their label twice, so that one can be rewritten, or damaged, while the other stands.

import (
	"bytes"
	"fmt"

	"github.com/flumewasm/flumewasm/channel/file/internal/index"
)

// Version is the format that this package writes, and the newest that it reads.
const Version = 1

// Sizes in bytes.
const (
	LabelSize   = 512
	FirstRecord = 2 * LabelSize // the offset of a log file's first record
)

// What a manifest has room for.
const (
	MaxDirs       = 64
	MaxFileRanges = 32
	maxFiles      = 1 << 24
)

const (
	manifestMagic   = "FLUMEDIR"
	logMagic        = "FLUMELOG"
	checkpointMagic = "FLUMECKP"
	labelFields     = 12
	labelChecksum   = LabelSize - 4
)

// VersionError says that a newer release wrote a file.
type VersionError struct{ Version uint32 }

func (e *VersionError) Error() string {
	return fmt.Sprintf("it has format version %d and this release reads up to %d; run the newer flumewasm that wrote it", e.Version, Version)
}

func encodeLabel(magic string, fields []byte) []byte {
	label := make([]byte, LabelSize)
	copy(label, magic)
	le.PutUint32(label[len(magic):], Version)
	copy(label[labelFields:labelChecksum], fields)
	le.PutUint32(label[labelChecksum:], checksum(0, label[:labelChecksum]))
	return label
}

// decodeLabel returns the fields of the first intact label in p.
func decodeLabel(magic string, p []byte) (*decoder, error) {
	for ; len(p) >= LabelSize; p = p[LabelSize:] {
		if !bytes.HasPrefix(p, []byte(magic)) || le.Uint32(p[labelChecksum:]) != checksum(0, p[:labelChecksum]) {
			continue
		}
		if version := le.Uint32(p[len(magic):]); version > Version {
			return nil, &VersionError{version}
		}
		return &decoder{rest: p[labelFields:labelChecksum]}, nil
	}
	return nil, ErrDamaged
}

// Manifest says what a data directory belongs to and what it must hold, so that an unmounted disk
// or a deleted file is noticed.
type Manifest struct {
	Channel string
	Dir     uint8        // this directory's index
	Members uint64       // a bit for the index of each directory that may hold records
	Epoch   uint64       // rises when a repair gives up a directory
	Files   index.Ranges // the numbers of the log files, in at most MaxFileRanges ranges
}

// Label encodes m.
func (m Manifest) Label() []byte {
	fields := appendNumbers(appendField(nil, m.Channel), uint64(m.Dir), m.Members, m.Epoch)
	return encodeLabel(manifestMagic, appendRanges(fields, m.Files))
}

// DecodeManifest reads a manifest file.
func DecodeManifest(p []byte) (Manifest, error) {
	d, err := decodeLabel(manifestMagic, p)
	if err != nil {
		return Manifest{}, err
	}
	m := Manifest{string(d.field()), uint8(d.atMost(MaxDirs - 1)), d.number(), d.number(), d.ranges()}
	if d.failed || m.Files.Len() > maxFiles {
		return Manifest{}, ErrDamaged
	}
	return m, nil
}

// Identity is the label of a log file or checkpoint.
type Identity struct {
	Channel string
	Dir     uint8
	Segment uint64
	KeyName string // empty when the file is not encrypted

	salt     []byte
	keyCheck []byte
}

func (id Identity) label(magic string) []byte {
	fields := appendNumbers(appendField(nil, id.Channel), uint64(id.Dir), id.Segment)
	return encodeLabel(magic, appendField(appendField(appendField(fields, id.KeyName), id.salt), id.keyCheck))
}

// Label encodes the identity of a log file.
func (id Identity) Label() []byte { return id.label(logMagic) }

// DecodeIdentity reads the labels at the start of a log file.
func DecodeIdentity(p []byte) (Identity, error) { return decodeIdentity(logMagic, p) }

func decodeIdentity(magic string, p []byte) (Identity, error) {
	d, err := decodeLabel(magic, p)
	if err != nil {
		return Identity{}, err
	}
	id := Identity{string(d.field()), uint8(d.atMost(MaxDirs - 1)), d.number(), string(d.field()), bytes.Clone(d.field()), bytes.Clone(d.field())}
	if d.failed || len(id.salt) != saltSize {
		return Identity{}, ErrDamaged
	}
	return id, nil
}
