package sdk

// Compressor packs bytes as "gzip", "zstd", "deflate" (raw), "zlib" or "snappy" (a block).
type Compressor struct{ kernel *Kernel }

// NewCompressor returns a compressor of which each result is a whole member, frame or block. Level 0 is the format's default.
func NewCompressor(format string, level int) (*Compressor, error) {
	return newCompressor(format, level, false)
}

// NewStreamCompressor returns a compressor whose results join into one stream that never ends, as on a connection.
// A reader can decode each result as soon as it has it.
func NewStreamCompressor(format string, level int) (*Compressor, error) {
	return newCompressor(format, level, true)
}

func newCompressor(format string, level int, stream bool) (*Compressor, error) {
	spec := Pairs(nil).AddString("format", format).AddBool("stream", stream)
	if level != 0 {
		spec = spec.AddInt("level", int64(level))
	}
	kernel, err := NewKernel("compress", spec)
	if err != nil {
		return nil, err
	}
	return &Compressor{kernel}, nil
}

// Compress returns data packed, valid until the compressor's next use.
func (c *Compressor) Compress(data []byte) ([]byte, error) { return c.kernel.ApplyBytes(data) }

// Close releases the compressor.
func (c *Compressor) Close() error { return c.kernel.Close() }

// Decompressor unpacks a stream of any length that it is given in pieces. Members may follow one another.
// After an error it is of no more use.
type Decompressor struct {
	kernel *Kernel
	state  int
}

// The states of the decompress kernel, after 0 for "within a member".
const (
	decompressMore  = 1
	decompressEnded = 2
)

// NewDecompressor returns a decompressor that gives up to maxOutput bytes at a time. The formats are those of Compressor;
// "snappy" takes and gives one whole block at a time.
func NewDecompressor(format string, maxOutput int) (*Decompressor, error) {
	kernel, err := NewKernel("decompress", Pairs(nil).AddString("format", format).AddInt("max_output", int64(maxOutput)))
	if err != nil {
		return nil, err
	}
	return &Decompressor{kernel, decompressEnded}, nil
}

// Decompress returns the next output, valid until the decompressor's next use, and how many bytes of data it took.
// While More is true, call it again with the rest of data, even if that is empty.
func (d *Decompressor) Decompress(data []byte) (output []byte, consumed int, err error) {
	if len(data) == 0 && !d.More() {
		return nil, 0, nil
	}
	return d.apply(data)
}

// Finish says that no more input will come. If the stream is cut short it returns what could be saved of its end,
// for as long as More is true, and then an error.
func (d *Decompressor) Finish() ([]byte, error) {
	for {
		if output, _, err := d.apply(nil); len(output) > 0 || err != nil || d.Ended() {
			return output, err
		}
	}
}

func (d *Decompressor) apply(data []byte) (output []byte, consumed int, err error) {
	result, err := d.kernel.ApplyBytes(data)
	if err != nil {
		d.state = 0
		return nil, 0, err
	}
	d.state = word(result, 1)
	return result[8:], word(result, 0), nil
}

// More reports whether there is more output, or an error, to fetch before new input is needed.
func (d *Decompressor) More() bool { return d.state == decompressMore }

// Ended reports whether the input so far was whole members, and all their output has been returned.
func (d *Decompressor) Ended() bool { return d.state == decompressEnded }

// Close releases the decompressor.
func (d *Decompressor) Close() error { return d.kernel.Close() }

// Decoder turns bodies in some charset into UTF-8.
type Decoder struct{ kernel *Kernel }

// NewDecoder takes an IANA or WHATWG name. Each body is decoded alone, so for the lines of a UTF-16 or UTF-32 file,
// read its byte order mark and name the order, as in "UTF-16LE".
func NewDecoder(charset string) (*Decoder, error) {
	kernel, err := NewKernel("decode", Pairs(nil).AddString("charset", charset))
	if err != nil {
		return nil, err
	}
	return &Decoder{kernel}, nil
}

// Newline returns the bytes of LF in the charset, for NewSplitter.
func (d *Decoder) Newline() []byte {
	newline, _ := d.kernel.Info.Get("newline")
	return newline
}

// Decode returns each event's body in UTF-8, with U+FFFD for bad bytes, valid until the decoder's next use.
func (d *Decoder) Decode(b *Batch) (Texts, error) {
	result, err := d.kernel.Apply(b)
	if err != nil {
		return Texts{}, err
	}
	return newTexts(word(result, 0), result[4:]), nil
}

// Close releases the decoder.
func (d *Decoder) Close() error { return d.kernel.Close() }

// Hasher computes a digest of each body.
type Hasher struct {
	kernel *Kernel
	size   int
}

// NewHasher takes "sha256", "crc32" (IEEE, big-endian) or "hmac-sha256", which alone has a key.
func NewHasher(algorithm string, key []byte) (*Hasher, error) {
	kernel, err := NewKernel("hash", Pairs(nil).AddString("algorithm", algorithm).Add("key", key))
	if err != nil {
		return nil, err
	}
	return &Hasher{kernel, int(kernel.Info.Int("size"))}, nil
}

// Size returns the length of a digest.
func (h *Hasher) Size() int { return h.size }

// Sum returns the events' digests end to end, valid until the hasher's next use.
func (h *Hasher) Sum(b *Batch) ([]byte, error) { return h.kernel.Apply(b) }
