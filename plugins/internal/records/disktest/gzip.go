package disktest

import (
	"bytes"
	"compress/gzip"
	"io"

	"github.com/flumewasm/flumewasm/plugins/internal/records"
)

func init() {
	records.NewDecompressor = func(_ string, maxOutput int) (records.Decompressor, error) {
		return &gunzipper{maxOutput: maxOutput}, nil
	}
}

var gzipper, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed)

// Gzip returns text as one gzip member.
func Gzip(text string) string {
	var packed bytes.Buffer
	gzipper.Reset(&packed)
	_, _ = gzipper.Write([]byte(text)) // memory takes it all
	_ = gzipper.Close()
	return packed.String()
}

// gunzipper stands in for the decompress kernel. It unpacks all of its input anew whenever that grows.
type gunzipper struct {
	maxOutput, given int
	packed, unpacked []byte
	err              error
}

func (g *gunzipper) Decompress(data []byte) ([]byte, int, error) {
	if len(data) > 0 {
		g.packed = append(g.packed, data...)
		var r *gzip.Reader
		if r, g.err = gzip.NewReader(bytes.NewReader(g.packed)); g.err == nil {
			g.unpacked, g.err = io.ReadAll(r)
		}
	}
	output := g.unpacked[g.given:min(g.given+g.maxOutput, len(g.unpacked))]
	g.given += len(output)
	return output, len(data), nil
}

func (g *gunzipper) Finish() ([]byte, error) { return nil, g.err }
func (g *gunzipper) More() bool              { return g.given < len(g.unpacked) }
func (g *gunzipper) Ended() bool             { return g.err == nil && !g.More() }
func (g *gunzipper) Close() error            { return nil }
