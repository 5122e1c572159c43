package kernel

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"strings"
	"testing"

	"github.com/flumewasm/flumewasm/abi"
)

// failer is a testing.TB or a rapid.T.
type failer interface {
	Helper()
	Fatalf(string, ...any)
}

var ample = Budget{Output: 1 << 30}

func spec(keysAndValues ...string) (p abi.Pairs) {
	for i := 0; i < len(keysAndValues); i += 2 {
		p = p.AddString(keysAndValues[i], keysAndValues[i+1])
	}
	return p
}

func prepare(t failer, name string, keysAndValues ...string) Kernel {
	t.Helper()
	k, _, err := Prepare(name, spec(keysAndValues...))
	if err != nil {
		t.Fatalf("%s %.200q: %v", name, keysAndValues, err)
	}
	return k
}

// apply checks that the kernel appends, into memory that is not zero, and returns what it appended.
func apply(t failer, k Kernel, in *abi.Batch) []byte {
	t.Helper()
	out, err := k.Apply([]byte("pre" + strings.Repeat("\xaa", 256))[:3], in, ample)
	if err != nil || string(out[:3]) != "pre" {
		t.Fatalf("the result starts with %.8q: %v", out, err)
	}
	return out[3:]
}

func batchOf(bodies ...string) *abi.Batch {
	b := &abi.Batch{Data: []byte("outside")}
	for _, body := range bodies {
		b.Add([]byte(body))
	}
	return b
}

// withHeaders gives b's last event headers.
func withHeaders(b *abi.Batch, keysAndValues ...string) *abi.Batch {
	for i := 0; i < len(keysAndValues); i += 2 {
		b.AddHeader([]byte(keysAndValues[i]), []byte(keysAndValues[i+1]))
	}
	return b
}

func word(p []byte, i int) int { return int(int32(binary.LittleEndian.Uint32(p[4*i:]))) }

func words(p []byte) (all []int) {
	for i := range len(p) / 4 {
		all = append(all, word(p, i))
	}
	return all
}

func TestUnknownKernel(t *testing.T) {
	if _, _, err := Prepare("sort", nil); !errors.Is(err, abi.NotFound) || !strings.Contains(err.Error(), `"sort"`) {
		t.Error(err)
	}
}

func TestBadSpecs(t *testing.T) {
	pattern := func(p string) abi.Pairs { return spec("pattern", p) }
	template := func(t string) abi.Pairs { return spec("format", "template", "template", t) }
	for _, c := range []struct {
		name string
		spec abi.Pairs
		want string
	}{
		{"split", spec("max_event", "1"), `unknown key "max_event"; this kernel takes max_events`},
		{"split", spec("max_events", "0"), "not a whole number from 1"},
		{"split", spec("final", "yes"), "not one of"},
		{"split", spec("final", "true", "final", "true"), "more than once"},
		{"split", spec("final", "true")[:10], "middle of a pair"},
		{"split", spec("newline", "\r\n"), "just one is not zero"},
		{"split", spec("newline", ""), "just one is not zero"},
		{"regex", nil, "no pattern"},
		{"regex", pattern(strings.Repeat("a", 200_000)), "spec has"},
		{"regex", pattern(strings.Repeat("a", 40_000)), "pattern has 40000 bytes"},
		{"regex", pattern(strings.Repeat("[ab]{1000}", 100)), "too large"},
		{"regex", pattern(strings.Repeat(".", 4000) + "a|" + strings.Repeat(".", 4000)), "more than 2000 of"},
		{"regex", pattern(strings.Repeat("(a)", 101)), "101 groups"},
		{"regex", pattern(strings.Repeat(`\pL`, 101)), "Unicode classes"},
		{"regex", pattern("(?i)" + strings.Repeat(`[B-\x{1e942}]`, 100)), "ignores case"},
		{"regex", pattern("(?i)" + strings.Repeat("[а-я]", 201)), "ignores case"},
		{"regex", pattern("a(b"), "missing closing )"},
		{"regex", pattern("a(?=b)"), "look-around"},
		{"regex", pattern("(?<!a)b"), "look-around"},
		{"regex", pattern("(?<=a)(?<name>b)"), "look-around"},
		{"regex", pattern(`(a)\1`), "back-reference"},
		{"regex", pattern(`(?<a>a)\k<a>`), "back-reference"},
		{"regex", pattern(`a*+`), "possessive"},
		{"regex", pattern(`a{2}+`), "possessive"},
		{"regex", pattern(`(?>a)`), "atomic group"},
		{"regex", pattern(`\u00e9`), `\x{00e9}`},
		{"render", spec("format", "xml"), "not one of text, json, template"},
		{"render", spec("format", "template"), "needs a template"},
		{"render", spec("format", "text", "template", "{body}"), `set format to "template"`},
		{"render", spec("time_zone", "Mars/Olympus"), "not a known time zone"},
		{"render", spec("round", "1500000000"), "1.5s"},
		{"render", spec("round", "172800000000000"), "up to 24h"},
		{"render", template("%{host}"), "write {host}"},
		{"render", template("%[localhost]"), "host interceptor"},
		{"render", template("100%"), "write %%"},
		{"render", template("a%20b"), `"%2"`},
		{"render", template("{status {body}"), "no } after {status"},
		{"render", template(strings.Repeat("%c", 1000)), "parts"},
		{"json", spec("all", "true", "field", "a"), "not both"},
		{"json", spec("field", ""), "empty"},
		{"hash", spec("algorithm", "hmac-sha256"), "needs a key"},
		{"hash", spec("key", "k"), "needs a key"},
	} {
		if _, _, err := Prepare(c.name, c.spec); !errors.Is(err, abi.Invalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %.80q: %v, want %s", c.name, c.spec, err, c.want)
		}
	}
}

var everyKernel = [][]string{
	{"split", "final", "true"},
	{"regex", "pattern", "a"},
	{"regex", "pattern", "(a)(x)?", "mode", "first"},
	{"regex", "pattern", "", "mode", "all"},
	{"render", "newline", "true"},
	{"render", "format", "json"},
	{"render", "format", "template", "template", "%Y{body}{h}", "escape", "path"},
	{"render", "format", "template", "template", "{body}", "group", "true"},
	{"json", "all", "true"},
	{"json", "field", "a", "field", "b"},
	{"hash"},
}

func TestOutputBudgetIsExact(t *testing.T) {
	for _, in := range []*abi.Batch{batchOf(), batchOf(`{"a":"\n"}`, "a\n", "", `{"a":"\n"}`)} {
		for _, c := range everyKernel {
			k := prepare(t, c[0], c[1:]...)
			size := len(apply(t, k, in))
			for limit := range size + 1 {
				out, err := k.Apply([]byte("pre"), in, Budget{Output: limit})
				if limit == size && (err != nil || len(out) != 3+size) || limit < size && (!errors.Is(err, abi.TooLarge) || string(out) != "pre") {
					t.Errorf("%q with %d of %d bytes: %q, %v", c, limit, size, out, err)
				}
			}
		}
	}
}

func TestKernelsStopWithinOneBody(t *testing.T) {
	letters := strings.Repeat("a", 4<<20)
	for _, c := range []struct {
		body string
		spec []string
	}{
		{letters, []string{"split"}},
		{strings.Repeat("\n", 1<<20), []string{"split", "newline", "\n\x00"}},
		{letters, []string{"regex", "pattern", "[a-z]{1,500}[0-9]"}},
		{letters, []string{"regex", "pattern", "a.*z|a", "mode", "all"}},
		{letters, []string{"regex", "pattern", "X|YZ"}},
		{letters, []string{"regex", "pattern", "a a"}},
		{letters[:10_000], []string{"regex", "pattern", "(?:(a)|(b))*", "mode", "first"}},
		{letters, []string{"render", "format", "json"}},
		{letters, []string{"render", "format", "template", "template", "{body}", "escape", "path"}},
		{`{"a":"` + letters, []string{"json"}},
		{`{"a":` + strings.Repeat(" ", 1<<20), []string{"json"}},
		{`{"a":` + strings.Repeat("1", 1<<20), []string{"json"}},
		{`{"a":[` + strings.Repeat("1,", 1<<20), []string{"json"}},
		{letters, []string{"hash"}},
	} {
		polls := 0
		_, err := prepare(t, c.spec[0], c.spec[1:]...).Apply(nil, batchOf(c.body), Budget{Output: 1 << 30, Expired: func() bool { polls++; return polls >= 3 }})
		if !errors.Is(err, abi.TimedOut) || polls != 3 {
			t.Errorf("%q on %.10q: %v after %d polls", c.spec, c.body, err, polls)
		}
	}
}

// A kernel that ran out of time must give the right result the next time.
func TestKernelsSurviveExpiry(t *testing.T) {
	in := withHeaders(batchOf(`{"a":"`+strings.Repeat(`a\n`, 20_000)+`"}`), "z", "1", "h", "2")
	for _, c := range everyKernel {
		want, k := apply(t, prepare(t, c[0], c[1:]...), in), prepare(t, c[0], c[1:]...)
		if _, err := k.Apply(nil, in, Budget{Output: 1 << 30, Expired: func() bool { return true }}); err != nil && !errors.Is(err, abi.TimedOut) {
			t.Errorf("%q: %v", c, err)
		}
		if string(apply(t, k, in)) != string(want) {
			t.Errorf("%q gives another result", c)
		}
	}
}

func TestHash(t *testing.T) {
	for _, c := range []struct{ algorithm, key, body, want string }{
		{"sha256", "", strings.Repeat("a", 1_000_000), "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0"},
		{"hmac-sha256", "Jefe", "what do ya want for nothing?", "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"},
		{"crc32", "", "123456789", "cbf43926"},
	} {
		if got := hex.EncodeToString(apply(t, prepare(t, "hash", "algorithm", c.algorithm, "key", c.key), batchOf(c.body, c.body))); got != c.want+c.want {
			t.Errorf("%s: %s", c.algorithm, got)
		}
	}
}

func FuzzSpecs(f *testing.F) {
	for _, c := range everyKernel {
		f.Add(c[0], []byte(spec(c[1:]...)), `{"a":"\u00e9"}`+"\r\n")
	}
	f.Fuzz(func(t *testing.T, name string, pairs []byte, body string) {
		k, _, err := Prepare(name, pairs)
		if err != nil {
			return
		}
		out, err := k.Apply(nil, withHeaders(batchOf(body, body), "timestamp", body), Budget{Output: 4096})
		if len(out) > 4096 || err != nil && !errors.Is(err, abi.TooLarge) {
			t.Fatalf("%d bytes, %v", len(out), err)
		}
	})
}
