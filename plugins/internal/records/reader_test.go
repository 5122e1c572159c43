package records

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

const (
	criOut = "2024-01-31T10:00:00.123456789Z stdout "
	criErr = "2024-01-31T11:00:00.5+01:00 stderr "
)

func docker(stream, log string) string {
	return `{"log":"` + log + `","stream":"` + stream + `","time":"2024-01-31T10:00:00.123456789Z"}` + "\n"
}

func TestInputsGiveTheSameEventsHoweverTheyArrive(t *testing.T) {
	type options = sdktest.Options
	short, indented := options{"max_line_length": "16B"}, options{"multiline": options{}}
	cri, dockers := options{"format": "cri"}, options{"format": "docker"}
	long, emoji := strings.Repeat("x", 5000), strings.Repeat("x", 2046)+"😀y"
	for name, c := range map[string]struct {
		options     options
		input, want string
	}{
		"empty":             {nil, "", ""},
		"blank lines":       {nil, "\n\r\na\n\n", "||a||"},
		"CRLF":              {nil, "a\r\nb\r\n", "a|b|"},
		"a lone CR stays":   {nil, "a\rb\r\r\n", "a\rb\r|"},
		"no last ending":    {nil, "a\nb", "a|b|"},
		"UTF-8 mark":        {nil, "\xef\xbb\xbfa\n\xef\xbb\xbfb\n", "a|\xef\xbb\xbfb|"},
		"only a mark":       {nil, "\xef\xbb\xbf", ""},
		"half a mark":       {nil, "\xef\xbb", "\xef\xbb|"},
		"bad bytes":         {nil, "good\nbad\xff\xfe\ngood\n", "good|bad\xff\xfe|good|"},
		"long and emoji":    {nil, long + "\n" + emoji + "\n", long + "|" + emoji + "|"},
		"UTF-16LE":          {nil, utf16LE("\ufeffé😀\r\n\u0a0a\u0100\nz"), "é😀|\u0a0a\u0100|z|"},
		"UTF-16BE":          {nil, "\xfe\xff\x00a\x00\r\x00\n\x00b\x00\n", "a|b|"},
		"UTF-32LE":          {nil, "\xff\xfe\x00\x00a\x00\x00\x00\n\x00\x00\x00", "a|"},
		"at the limit":      {short, "0123456789abcdef\r\n", "0123456789abcdef|"},
		"over the limit":    {short, "a\n0123456789abcdefg\nb\n", "a|0123456789abcdef{truncated=true}|b|"},
		"cut before a rune": {short, "0123456789abcd😀\n", "0123456789abcd{truncated=true}|"},

		"stack trace":      {indented, "ERROR x\r\n\tat A\r\n\tat B\r\nINFO y\n", "ERROR x\n\tat A\n\tat B|INFO y|"},
		"starts indented":  {indented, " a\n b\nc\n", " a\n b|c|"},
		"start_pattern":    {options{"multiline": options{"start_pattern": `^\d`}}, "1 a\nb\n\n2 c\n", "1 a\nb\n|2 c|"},
		"continue_pattern": {options{"multiline": options{"continue_pattern": `^\+`}}, "a\n+b\n c\n", "a\n+b| c|"},
		"max_lines":        {options{"multiline": options{"max_lines": 2}}, "a\n b\n c\n d\n e\n", "a\n b| c\n d| e|"},
		"a long record":    {options{"multiline": options{}, "max_line_length": "16B"}, "0123456\n 1234567\n x\n", "0123456\n 1234567| x|"},

		"CRI":           {cri, criOut + "P ab\n" + criErr + "F x\n" + criOut + "F cd\n", "x|abcd|"},
		"CRI blank":     {cri, criOut + "F \n" + criOut + "F\n" + criOut + "F:tag  a\n", "|| a|"},
		"CRI cut short": {cri, criOut + "P ab\n", "ab{partial=true}|"},
		"not CRI":       {cri, "hello\n" + criOut + "X a\n", "hello{malformed=true}|" + criOut + "X a{malformed=true}|"},
		"CRI too long": {
			options{"format": "cri", "max_line_length": "16B"},
			criOut + "P 0123456789\n" + criOut + "P abcdefgh\n" + criErr + "F x\n" + criOut + "F ij\n" + criOut + "F k\n",
			"0123456789abcdef{truncated=true}|x|k|",
		},
		"CRI multiline": {
			options{"format": "cri", "multiline": options{}},
			criErr + "F E\n" + criErr + "P  at\n" + criErr + "F  A\n" + criErr + "F next\n", "E\n at A|next|",
		},
		"Docker":     {dockers, docker("stdout", "ab") + docker("stderr", `x\r\n`) + docker("stdout", `c\u0064\n`), "x|abcd|"},
		"not Docker": {dockers, "{\"log\":1}\n{\n", `{"log":1}{malformed=true}|{{malformed=true}|`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFeed(t, c.options)
			f.want(f.end(c.input), c.want)
			synctest.Test(t, func(t *testing.T) {
				f := newFeed(t, c.options)
				f.limit = 1
				var events []sdktest.Event
				for i := range len(c.input) {
					events = append(events, f.add(c.input[i:i+1])...)
					f.restart()
				}
				f.want(append(events, f.end("")...), c.want)
			})
		})
	}
}

func TestHeadersOfContainerLinesAndOffsets(t *testing.T) {
	f := newFeed(t, sdktest.Options{"format": "cri"})
	f.want(f.end(criOut+"F a\n"+criErr+"F b\n"),
		"a{stream=stdout}{timestamp=1706695200123}|b{stream=stderr}{timestamp=1706695200500}|", "stream", "timestamp")
	f = newFeed(t, sdktest.Options{"format": "docker"})
	f.want(f.end(docker("stderr", `a\n`)), "a{stream=stderr}{timestamp=1706695200123}|", "stream", "timestamp")
	f = newFeed(t, sdktest.Options{"byte_offset_header": true, "multiline": sdktest.Options{}})
	f.want(f.end("\xef\xbb\xbfa\r\n b\nc\n"), "a\n b{byteoffset=3}|c{byteoffset=9}|", "byteoffset")
}

func TestLongLinesAreCutMarkedAndCounted(t *testing.T) {
	const limit = 1 << 20
	for _, length := range []int{2 * limit, 9 * limit} {
		for _, options := range []sdktest.Options{nil, {"multiline": sdktest.Options{}}} {
			f := newFeed(t, options)
			f.want(f.end("a\n"+strings.Repeat("x", length)+"\nb\n"), "a|"+strings.Repeat("x", limit)+"{truncated=true}|b|")
			if n := f.source.Counters["lines_truncated"]; n != 1 {
				t.Errorf("counted %d", n)
			}
		}
	}
}

func TestALongLineInUTF16IsCutBetweenCodeUnits(t *testing.T) {
	f := newFeed(t, sdktest.Options{"max_line_length": "16B"})
	f.want(f.end(utf16LE("\ufeff"+strings.Repeat("x", 5<<20)+"\nb\n")), strings.Repeat("x", 16)+"{truncated=true}|b|")
}

func TestARecordThatOutgrowsEveryWindowDoesNotStopTheOtherStream(t *testing.T) {
	f := newFeed(t, sdktest.Options{"format": "cri"})
	const n = maxLines + 100
	events := f.add(criOut + "P never ended\n" + strings.Repeat(criErr+"F x\n", n))
	if got := show(events); strings.Count(got, "x|") != n || strings.Count(got, "never ended{partial=true}|") != 1 || len(events) != n+1 {
		t.Fatalf("got %d events", len(events))
	}
}

func TestWhatIsHeldBackFollowsAfterItsTimeout(t *testing.T) {
	for name, c := range map[string]struct {
		options            sdktest.Options
		first, second      string
		timeout            time.Duration
		want, late, follow string
	}{
		"a line":   {nil, "he", "l", 5 * time.Second, "hel|", "\r\nnext\n", "next|"},
		"its rest": {nil, "he", "l", 5 * time.Second, "hel|", "lo\n", "lo|"},
		"a record": {sdktest.Options{"multiline": sdktest.Options{}}, "ERROR x\n\tat A\n", "\tat B\n", time.Second, "ERROR x\n\tat A\n\tat B|", "a\nb\n", "a|"},
		"pieces":   {sdktest.Options{"format": "cri"}, criOut + "P a\n", criOut + "P b\n", 5 * time.Second, "ab{partial=true}|", criOut + "F c\n", "c|"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFeed(t, c.options)
				f.IdleTimeout = 5 * time.Second
				f.want(f.add(c.first), "")
				time.Sleep(c.timeout - 1)
				f.want(f.add(c.second), "")
				if left := time.Until(f.due); left != c.timeout {
					t.Fatalf("due in %v", left)
				}
				time.Sleep(c.timeout - 1)
				f.want(f.add(""), "")
				time.Sleep(time.Nanosecond)
				f.want(f.add(""), c.want)
				f.restart()
				f.want(f.add(c.late), c.follow)
			})
		})
	}
}

func TestOddInputsGetOneWarningThatNamesTheCause(t *testing.T) {
	for _, c := range []struct {
		options     sdktest.Options
		input, want string
	}{
		{nil, "a\rb\nc\r", ""},
		{nil, "one line\r", ""},
		{nil, utf16LE("\ufeffmarked\n"), ""},
		{nil, "one\rtwo\r", "CR but no LF"},
		{nil, utf16LE("unmarked\n"), "UTF-16 without a byte order mark"},
		{sdktest.Options{"format": "docker"}, criOut + "F a\n" + criOut + "F b\n", "the option format"},
		{sdktest.Options{"max_line_length": "16B"}, strings.Repeat("0123456789abcdefg\n", 3), "max_line_length"},
	} {
		f := newFeed(t, c.options)
		f.limit = 1
		f.end(c.input)
		if logs := f.source.Logs; len(logs) != min(len(c.want), 1) || !strings.Contains(strings.Join(logs, ""), c.want) {
			t.Errorf("%q: the log is %q, want %q", c.input, logs, c.want)
		}
	}
}

func TestOtherContentIsNoticed(t *testing.T) {
	for _, other := range []text{"", "one\n", "one\nTWO\n", "three\nfour\nfive\n"} {
		f := newFeed(t, nil)
		f.add("one\ntwo\n")
		if _, err := f.Next(other, f.position, 1, false); !errors.Is(err, ErrChanged) {
			t.Errorf("%q: got %v", other, err)
		}
	}
}

func TestTheHoleOfATruncationIsPassedOver(t *testing.T) {
	f := newFeed(t, nil)
	f.SkipHole = true
	f.want(f.add(strings.Repeat("\x00", 3<<20)+"a\n\x00b\n"), "a|\x00b|")
}

func TestPlainLinesAreNotCopied(t *testing.T) {
	f := newFeed(t, nil)
	step, err := f.Next(text("one\ntwo\n"), Position{}, 10, false)
	if err != nil || &step.Batch.Event(1).Body()[0] != &f.buffer[4] {
		t.Fatalf("the body is not in the buffer that was read (%v)", err)
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, options := range map[string]sdktest.Options{
		"charset: ":                        {"charset": "klingon"},
		"multiline: set start_pattern or ": {"multiline": sdktest.Options{"start_pattern": "a", "continue_pattern": "b"}},
		"multiline: ":                      {"multiline": sdktest.Options{"start_pattern": "("}},
	} {
		if err := sdktest.Validate(t, "source", "probe", options); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
