package records

import (
	"io"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

// probe is a source that only gives a test its options, a Reader and the kernels.
type probe struct {
	Options
	reader *Reader
}

var configured *probe

func init() { sdk.Register[probe]("probe", "") }

func (p *probe) Configure() (err error) {
	configured = p
	p.reader, err = NewReader(p.Options)
	return err
}

func (*probe) Poll() error { return sdk.ErrDone }

type text string

func (t text) ReadAt(p []byte, offset int64) (int, error) {
	if offset >= int64(len(t)) {
		return 0, io.EOF
	}
	return copy(p, t[offset:]), nil
}

// feed is a growing input and its reader.
type feed struct {
	*Reader
	t        testing.TB
	source   *sdktest.Runner
	sender   Sender
	input    text
	position Position
	limit    int
	due      time.Time
}

func newFeed(t testing.TB, options sdktest.Options) *feed {
	t.Helper()
	source := sdktest.NewSource(t, "probe", options)
	for mark, c := range map[byteOrderMark]struct {
		lf string
		encoding.Encoding
	}{
		2: {"\n\x00\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
		3: {"\x00\x00\x00\n", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
		4: {"\n\x00", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
		5: {"\x00\n", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
	} { // native tests lack the decode kernel
		configured.reader.charsets[mark], _ = newCharset([]byte(c.lf), func(lines, into *sdk.Batch) error {
			for _, e := range lines.All() {
				body, _ := c.NewDecoder().Bytes(e.Body())
				into.Add(body)
			}
			return nil
		})
	}
	return &feed{Reader: configured.reader, t: t, source: source, limit: 10000}
}

// add appends to the input, and returns the events that this completes.
func (f *feed) add(more string) []sdktest.Event { return f.read(more, false) }

// end is add for the input's last bytes.
func (f *feed) end(more string) []sdktest.Event { return f.read(more, true) }

func (f *feed) read(more string, final bool) []sdktest.Event {
	f.t.Helper()
	f.input, f.source.Events = f.input+text(more), nil
	for range len(f.input) + 2 {
		step, err := f.Next(f.input, f.position, f.limit, final)
		if err != nil || step.Batch.Len() > f.limit || f.sender.Put(&step) != nil || f.sender.Commit() != nil {
			f.t.Fatalf("reading at %d with the limit %d: %v", f.position.Offset, f.limit, err)
		}
		if f.position, f.due = step.Position, step.Due; !step.AtEnd {
			continue
		}
		if final && !step.Drained() {
			f.t.Fatalf("a final read stopped at %d of %d", f.position.Offset, len(f.input))
		}
		return f.source.Events
	}
	f.t.Fatalf("the reader is stuck at %d", f.position.Offset)
	return nil
}

// restart keeps of the position only what a cursor does.
func (f *feed) restart() {
	f.t.Helper()
	d := Decoder{Rest: f.position.Append(nil)}
	if f.position = d.Position(); d.Failed || len(d.Rest) > 0 {
		f.t.Fatal("the position does not decode")
	}
}

// show writes events as "body{header=value}|body", for the headers that it is given.
func show(events []sdktest.Event, headers ...string) string {
	var shown []string
	for _, e := range events {
		line := e.Body
		for _, key := range append(headers, "truncated", "partial", "malformed") {
			if value, ok := e.Headers[key]; ok {
				line += "{" + key + "=" + value + "}"
			}
		}
		shown = append(shown, line+"|")
	}
	return strings.Join(shown, "")
}

func (f *feed) want(events []sdktest.Event, want string, headers ...string) {
	f.t.Helper()
	if got := show(events, headers...); got != want {
		f.t.Fatalf("got %d bytes, want %d:\n got %.300q\nwant %.300q", len(got), len(want), got, want)
	}
}

func utf16LE(s string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}
