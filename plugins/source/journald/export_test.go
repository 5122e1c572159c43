package journald

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
)

func sized(name, value string) string {
	return name + "\n" + string(binary.LittleEndian.AppendUint64(nil, uint64(len(value)))) + value + "\n"
}

// events scans a stream step bytes at a time, and describes the events with their cursors.
func events(stream string, step int) (text string) {
	e := entries{Fields: []string{"_uid"}, MaxFieldSize: 16, last: "seen"}
	err := e.Configure()
	for s := e.newScanner(); stream != "" && err == nil; stream = stream[min(step, len(stream)):] {
		err = s.scan([]byte(stream[:min(step, len(stream))]))
	}
	for i, event := range e.batch.All() {
		text += fmt.Sprintf("%s %q", e.cursorAfter(i+1), event.Body())
		for key, value := range event.Headers() {
			text += fmt.Sprintf(" %s=%s", key, value)
		}
		text += "; "
	}
	return text + fmt.Sprint(err)
}

var exports = map[string]string{
	"__CURSOR=seen\nMESSAGE=old\n\n__CURSOR=a\n__REALTIME_TIMESTAMP=1700000000123456\nPRIORITY=3\n_UID=0\n_GID=0\nMESSAGE=x=y\n\n__CURSOR=b\nMESS": `a "x=y" timestamp=1700000000123 Severity=3 _UID=0; <nil>`,

	"__CURSOR=a\n" + sized("MESSAGE", "1\n\n__CURSOR=b\xff") + sized("EMPTY", "") + "\n__CURSOR=c\n\n":   `a "1\n\n__CURSOR=b\xff"; c ""; <nil>`,
	"__CURSOR=a\n" + sized("COREDUMP", strings.Repeat("\n", 99)) + "MESSAGE=1\nMESSAGE=2\n\n":            `a "1\n2"; <nil>`,
	"__CURSOR=a\nMESSAGE=" + strings.Repeat("x", 17) + "\n\n__CURSOR=b\nMESSAGE=y\n\n":                   `a "xxxxxxxxxxxxxxxx" truncated=true; b "y"; <nil>`,
	"__CURSOR=a\n\nMESSAGE\n\x01\x00\x00\x00\x00\x00\x00\x00xy\n":                                        `a ""; in journalctl's output, the field "MESSAGE" is longer than it says`,
	"__CURSOR=a\nMESSAGE\n\xff\xff\xff\xff\xff\xff\xff\xff" + strings.Repeat("endless", 99) + "\n\n\n\n": `<nil>`,
}

func TestExportFormat(t *testing.T) {
	for stream, want := range exports {
		for _, step := range []int{1, 5, len(stream)} {
			if got := events(stream, step); got != want {
				t.Errorf("%q in reads of %d:\n got %s\nwant %s", stream, step, got, want)
			}
		}
	}
}

func FuzzScanningIgnoresHowTheStreamIsCut(f *testing.F) {
	for stream := range exports {
		f.Add(stream, uint8(3))
	}
	f.Fuzz(func(t *testing.T, stream string, step uint8) {
		if whole, pieces := events(stream, len(stream)), events(stream, int(step)+1); whole != pieces {
			t.Fatalf("whole: %s\nin pieces: %s", whole, pieces)
		}
	})
}
