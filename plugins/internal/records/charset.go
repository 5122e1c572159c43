package records

import (
	"bytes"
	"strings"
	"unicode/utf8"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// byteOrderMark is an index into byteOrderMarks. 0 is none.
type byteOrderMark uint8

var byteOrderMarks = [...]struct{ bytes, charset string }{
	{},
	{"\xef\xbb\xbf", ""},
	{"\xff\xfe\x00\x00", "UTF-32LE"},
	{"\x00\x00\xfe\xff", "UTF-32BE"},
	{"\xff\xfe", "UTF-16LE"},
	{"\xfe\xff", "UTF-16BE"},
}

const longestMark = 4

// findMark returns the mark that an input starts with. known is false while more bytes could change the answer.
func findMark(head []byte, complete bool) (mark byteOrderMark, known bool) {
	for i := 1; i < len(byteOrderMarks); i++ {
		text := byteOrderMarks[i].bytes
		n := min(len(head), len(text))
		switch {
		case string(head[:n]) != text[:n]:
		case n == len(text):
			return byteOrderMark(i), true
		case !complete:
			return 0, false
		}
	}
	return 0, true
}

// charset is how the lines of one kind of input are found and decoded.
type charset struct {
	splitter *sdk.Splitter
	convert  func(lines, into *sdk.Batch) error // nil when bytes stay as they are
	lf, crlf []byte
}

func namedCharset(name string) (*charset, error) {
	if name == "" || strings.EqualFold(name, "utf-8") || strings.EqualFold(name, "utf8") {
		return newCharset([]byte{'\n'}, nil)
	}
	decoder, err := sdk.NewDecoder(name)
	if err != nil {
		return nil, err
	}
	return newCharset(decoder.Newline(), func(lines, into *sdk.Batch) error {
		texts, err := decoder.Decode(lines)
		for i := 0; err == nil && i < lines.Len(); i++ {
			into.Add(texts.At(i))
		}
		return err
	})
}

func newCharset(lf []byte, convert func(lines, into *sdk.Batch) error) (c *charset, err error) {
	c = &charset{convert: convert, lf: lf, crlf: append(bytes.Replace(lf, []byte{'\n'}, []byte{'\r'}, 1), lf...)}
	c.splitter, err = sdk.NewSplitter(maxLines, lf)
	return c, err
}

func (r *Reader) charsetOf(mark byteOrderMark) (c *charset, err error) {
	if c = r.charsets[mark]; c == nil {
		if c, err = namedCharset(byteOrderMarks[mark].charset); err == nil {
			r.charsets[mark] = c
		}
	}
	return c, err
}

// whole drops the bytes of a last code unit that is not complete.
func (c *charset) whole(data []byte) []byte { return data[:len(data)-len(data)%len(c.lf)] }

func (c *charset) endsLine(data []byte) bool {
	return len(data)%len(c.lf) == 0 && bytes.HasSuffix(data, c.lf)
}

// decode returns lines, or a copy in UTF-8 in spare.
func (c *charset) decode(lines, spare *sdk.Batch) (*sdk.Batch, error) {
	if c.convert == nil || lines.Len() == 0 {
		return lines, nil
	}
	spare.Reset()
	return spare, c.convert(lines, spare)
}

// shorten cuts body to at most limit bytes, and not within a UTF-8 character.
func shorten(body []byte, limit int) []byte {
	if len(body) <= limit {
		return body
	}
	for end := limit; end > limit-utf8.UTFMax; end-- {
		if utf8.RuneStart(body[end]) {
			return body[:end]
		}
	}
	return body[:limit]
}
