package file

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"

	"github.com/flumewasm/flumewasm/plugins/internal/avro"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// framing turns encoded events into a unit that a reader can decode whatever follows it.
type framing interface {
	kind() string
	// resume checks that units can be appended to a file that is not empty.
	resume(o *output, file sdk.File) error
	// frame returns one unit, valid until its next call.
	frame(o *output, data []byte, events int) ([]byte, error)
}

// The kinds of framing, as the cursor names them.
const (
	plain      = "plain"
	gzipKind   = "gzip"
	zstdKind   = "zstd"
	avroPrefix = "avro:" // and the codec
)

func (s *sink) chooseFraming() (err error) {
	var compressor *sdk.Compressor
	if s.Compression != "none" {
		compressor, err = sdk.NewCompressor(s.Compression, s.CompressionLevel)
	} else if s.CompressionLevel != 0 {
		return sdk.OptionError("compression_level", errors.New("nothing is compressed: set compression, or remove this"))
	}
	switch codec := map[string]string{"none": "null", "deflate": "deflate", "zstd": "zstandard"}[s.Compression]; {
	case s.Format == "avro" && codec == "":
		err = errors.New(`an Avro file compresses its own blocks: write "deflate" or "zstd"`)
	case s.Format == "avro":
		s.framing = &avroBlocks{codec: codec, compressor: compressor}
	case s.Compression == "deflate":
		err = errors.New(`"deflate" is for format = "avro": write "gzip" or "zstd"`)
	case s.Compression == "gzip":
		s.framing = &gzipMembers{compressor: compressor}
	case s.Compression == "zstd":
		s.framing = zstdFrames{compressor}
	default:
		s.framing = lines{s.AppendNewline}
	}
	return sdk.OptionError("compression", err)
}

type lines struct{ newline bool }

func (lines) kind() string { return plain }

func (lines) frame(_ *output, data []byte, _ int) ([]byte, error) { return data, nil }

// resume keeps the first event from being joined to half a line.
func (l lines) resume(o *output, file sdk.File) error {
	last, err := readAt(file, make([]byte, 1), o.length-1)
	if l.newline && !o.foreign && string(last) != "\n" {
		o.lead = []byte{'\n'}
	}
	return err
}

func startsWith(file sdk.File, magic []byte, what string) error {
	head, err := readAt(file, make([]byte, len(magic)), 0)
	if err == nil && !bytes.Equal(head, magic) {
		err = errors.New("it is not " + what + "; move it away, or choose another path")
	}
	return err
}

// gzipMembers gives each member its own length, in an extra field that readers skip, so that a torn one can be found
// without inflating:
//
//	1f 8b 08 04 | 6 bytes of time, flags and system | u16 8 | "FW" | u16 4 | u32 length of the member | deflate | trailer
type gzipMembers struct {
	compressor *sdk.Compressor
	unit       []byte
}

const (
	gzipMagic      = "\x1f\x8b\x08"
	gzipBareHeader = 10
	gzipHeader     = gzipMagic + "\x04\x00\x00\x00\x00\x00\xff\x08\x00FW\x04\x00"
)

func (*gzipMembers) kind() string { return gzipKind }

func (*gzipMembers) resume(_ *output, file sdk.File) error {
	return startsWith(file, []byte(gzipMagic), "a gzip file")
}

func (g *gzipMembers) frame(_ *output, data []byte, _ int) ([]byte, error) {
	member, err := g.compressor.Compress(data)
	if err != nil {
		return nil, err
	}
	g.unit = appendSized(g.unit[:0], member)
	return g.unit, nil
}

func appendSized(dst, member []byte) []byte {
	member = member[gzipBareHeader:]
	return append(binary.LittleEndian.AppendUint32(append(dst, gzipHeader...), uint32(len(gzipHeader)+4+len(member))), member...)
}

type zstdFrames struct{ compressor *sdk.Compressor }

const zstdMagic = "\x28\xb5\x2f\xfd"

func (zstdFrames) kind() string { return zstdKind }

func (zstdFrames) resume(_ *output, file sdk.File) error {
	return startsWith(file, []byte(zstdMagic), "a zstd file")
}

func (z zstdFrames) frame(_ *output, data []byte, _ int) ([]byte, error) {
	return z.compressor.Compress(data)
}

type avroBlocks struct {
	codec      string
	compressor *sdk.Compressor // nil for the null codec
	unit       []byte
}

func (a *avroBlocks) kind() string { return avroPrefix + a.codec }

func (a *avroBlocks) resume(o *output, file sdk.File) (err error) {
	header := avro.AppendHeader(nil, a.codec)
	if err := startsWith(file, header, "an Avro file that this sink began with the codec "+a.codec); err != nil {
		return err
	}
	if o.marker, err = readAt(file, make([]byte, avro.MarkerSize), int64(len(header))); err == nil && len(o.marker) < avro.MarkerSize {
		err = errors.New("its Avro header is cut short; move it away")
	}
	return err
}

func (a *avroBlocks) frame(o *output, data []byte, events int) (_ []byte, err error) {
	if a.compressor != nil {
		if data, err = a.compressor.Compress(data); err != nil {
			return nil, err
		}
	}
	a.unit = a.unit[:0]
	if o.marker == nil {
		o.marker = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, rand.Uint64()), rand.Uint64())
		a.unit = append(avro.AppendHeader(a.unit, a.codec), o.marker...)
	}
	a.unit = avro.AppendBlock(a.unit, events, data, o.marker)
	return a.unit, nil
}
