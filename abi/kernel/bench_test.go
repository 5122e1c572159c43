package kernel

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/flumewasm/flumewasm/abi"
)

const sampleEvents = 5000

func sample(line func(r *rand.Rand) string) *abi.Batch {
	r, b := rand.New(rand.NewPCG(1, 2)), new(abi.Batch)
	for i := range sampleEvents {
		b.Add([]byte(line(r)))
		b.Store([]byte("\n"))
		withHeaders(b, "status", strconv.Itoa(200+100*r.IntN(4)), "timestamp", strconv.Itoa(1700000000000+i))
	}
	return b
}

func accessLine(r *rand.Rand) string {
	path := []string{"/healthz", "/u/ann@example.com", "/api/v1/items/" + strconv.Itoa(r.IntN(1e6))}[min(r.IntN(10), 2)]
	return fmt.Sprintf(`10.0.%d.%d - - [10/Oct/2024:13:55:%02d +0000] "GET %s HTTP/1.1" %d %d "https://example.com/shop" "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/128.0"`,
		r.IntN(256), r.IntN(256), r.IntN(60), path, 200+100*r.IntN(4), r.IntN(1e5))
}

func jsonLine(r *rand.Rand) string {
	return fmt.Sprintf(`{"time":"2024-10-10T13:55:%02d.123Z","level":"info","service":"checkout","user":{"id":%d,"plan":"pro"},"latency":%d.5,"ok":true,"message":"order \"%d\" was accepted and sent to the warehouse"}`,
		r.IntN(60), r.IntN(1e6), r.IntN(500), r.IntN(1e6))
}

var benchmarks = []struct {
	name string
	spec []string
}{
	{"split", []string{"split"}},
	{"literal", []string{"regex", "pattern", `/healthz`}},
	{"status", []string{"regex", "pattern", `" (?P<status>[0-9]{3}) `, "mode", "first"}},
	{"fields", []string{"regex", "pattern", `^(\S+) \S+ \S+ \[([^\]]+)\] "(\w+) (\S+)[^"]*" (\d+)`, "mode", "first"}},
	{"anycase", []string{"regex", "pattern", `(?i)error|fatal|panic`}},
	{"email", []string{"regex", "pattern", `[\w.+-]+@[\w-]+(?:\.[\w-]+)+`, "mode", "all"}},
	{"card", []string{"regex", "pattern", `\b(?:\d[ -]?){12,18}\d\b`, "mode", "all"}},
	{"tokens", []string{"regex", "pattern", `AKIA[0-9A-Z]{16}|ghp_\w{36}|Bearer \S+|xox[bp]-[\w-]+`, "mode", "all"}},
	{"text", []string{"render", "newline", "true"}},
	{"object", []string{"render", "format", "json"}},
	{"template", []string{"render", "format", "template", "template", "{status} {body}"}},
	{"path", []string{"render", "format", "template", "template", "%Y-%m-%d/{status}.log", "escape", "path", "group", "true"}},
	{"json", []string{"json", "field", "level", "field", "user.id"}},
}

func input(kernel string) *abi.Batch {
	if kernel == "json" {
		return sample(jsonLine)
	}
	return sample(accessLine)
}

// yardstick returns the same job done by the standard library, or for render a plain copy.
func yardstick(c []string, in *abi.Batch) func() {
	each := func(f func(body []byte)) func() {
		return func() {
			for i := range in.Events {
				f(in.Body(i))
			}
		}
	}
	switch c[0] {
	case "split":
		return func() {
			for range bytes.Lines(in.Data) {
			}
		}
	case "regex":
		re := regexp.MustCompile(c[2])
		return each(func(body []byte) { re.FindSubmatchIndex(body) })
	case "json":
		return each(func(body []byte) { json.Valid(body) })
	}
	scratch := make([]byte, len(in.Data))
	return func() { copy(scratch, in.Data) }
}

// BenchmarkKernels reports each kernel's best round, and its ratio to the yardstick's best.
func BenchmarkKernels(b *testing.B) {
	for _, c := range benchmarks {
		b.Run(c.name, func(b *testing.B) {
			in, k := input(c.spec[0]), prepare(b, c.spec[0], c.spec[1:]...)
			other, out := yardstick(c.spec, in), apply(b, k, in)
			ours, theirs := time.Hour, time.Hour
			for b.Loop() {
				start := time.Now()
				out, _ = k.Apply(out[:0], in, ample)
				middle := time.Now()
				other()
				ours, theirs = min(ours, middle.Sub(start)), min(theirs, time.Since(middle))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(ours)/sampleEvents, "ns/event")
			b.ReportMetric(float64(ours)/float64(theirs), "of-yardstick")
		})
	}
}

func TestNoAllocationPerEvent(t *testing.T) {
	for _, c := range benchmarks {
		in, k := input(c.spec[0]), prepare(t, c.spec[0], c.spec[1:]...)
		out := apply(t, k, in)
		if n := testing.AllocsPerRun(2, func() { out, _ = k.Apply(out[:0], in, ample) }); n > 20 {
			t.Errorf("%s allocates %v times for %d events", c.name, n, sampleEvents)
		}
	}
}
