package http

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/flumewasm/flumewasm/plugins/internal/serve"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// decoding turns a request into events.
type decoding struct {
	Format string `option:"format" default:"flume" choices:"flume,json,text,raw" help:"What a body holds: an array of objects with headers and body (flume), such objects one to a line or in an array (json), an event on each line (text), or one event (raw)."`

	batch    sdk.Batch
	json     parser
	splitter *sdk.Splitter
	decoder  *sdk.Decoder
	charset  string // of decoder
}

// Configure implements sdk.Configurer.
func (d *decoding) Configure() (err error) {
	d.splitter, err = sdk.NewSplitter(sdk.Self().BatchSize, nil)
	return err
}

// decode leaves body as it is. The batch is valid until the next call.
func (d *decoding) decode(r *sdk.Request, body []byte) (b *sdk.Batch, err error) {
	switch {
	case r.Method != "POST" && r.Method != "PUT" && r.Method != "GET":
		return nil, serve.Refuse(405, "send events with POST")
	case len(body) == 0:
		return nil, serve.Refuse(400, "the request has no body")
	case d.Format != "raw":
		if body, err = d.toUTF8(body, r.Headers.Text("content-type")); err != nil {
			return nil, err
		}
	}
	b = &d.batch
	b.Reset()
	switch d.Format {
	case "raw":
		b.Add(body)
	case "text":
		var consumed int
		if consumed, err = d.splitter.Split(b, body, true); err == nil && consumed < len(body) {
			err = serve.TooMany(sdk.Self().BatchSize)
		}
	default:
		err = d.json.parse(b, body, d.Format == "json", sdk.Self().BatchSize)
	}
	return b, err
}

var byteOrderMarks = [...]struct{ mark, charset string }{
	{"\xef\xbb\xbf", "utf-8"},
	{"\xff\xfe\x00\x00", "utf-32le"},
	{"\x00\x00\xfe\xff", "utf-32be"},
	{"\xff\xfe", "utf-16le"},
	{"\xfe\xff", "utf-16be"},
}

// toUTF8 goes by the byte order mark, or else by the stated charset.
func (d *decoding) toUTF8(body []byte, contentType string) ([]byte, error) {
	_, charset, _ := strings.Cut(strings.ToLower(contentType), "charset=")
	charset, _, _ = strings.Cut(charset, ";")
	charset = strings.Trim(charset, `" `)
	for _, m := range byteOrderMarks {
		if rest, ok := bytes.CutPrefix(body, []byte(m.mark)); ok {
			body, charset = rest, m.charset
			break
		}
	}
	if charset == "" || charset == "utf-8" || charset == "utf8" || charset == "us-ascii" {
		return body, nil
	}
	if charset != d.charset {
		decoder, err := sdk.NewDecoder(charset)
		if err != nil {
			return nil, serve.Refuse(415, "the charset "+quote([]byte(charset))+" is unknown")
		}
		if d.decoder != nil {
			d.decoder.Close()
		}
		d.decoder, d.charset = decoder, charset
	}
	d.batch.Reset()
	d.batch.Add(body)
	texts, err := d.decoder.Decode(&d.batch)
	return texts.Bytes(), err
}

func quote(text []byte) string { return strconv.Quote(string(text[:min(len(text), 40)])) }
