package scaffold_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/plugin"
	"github.com/flumewasm/flumewasm/host/internal/resource"
	"github.com/flumewasm/flumewasm/host/internal/sandbox"
	"github.com/flumewasm/flumewasm/host/internal/scaffold"
	"github.com/flumewasm/flumewasm/host/internal/stats"
	"github.com/flumewasm/flumewasm/internal/spare"
	"github.com/flumewasm/flumewasm/internal/testtool/toolchain"
	"github.com/flumewasm/flumewasm/sdk"
)

// BenchmarkInterceptor times each language's scaffold, which reads a body up to its first space and sets a header
// to that word. It is metered, and the time includes the host's copies into and out of the guest.
func BenchmarkInterceptor(b *testing.B) {
	const events, bodySize = 1000, 200
	for _, language := range scaffold.Languages {
		b.Run(language, func(b *testing.B) {
			instance := newInterceptor(b, language)
			for _, read := range []struct {
				name  string
				bytes int
			}{{"first_word", 13}, {"whole_body", bodySize}} {
				body := append(bytes.Repeat([]byte("x"), read.bytes), bytes.Repeat([]byte(" "), bodySize-read.bytes)...)
				input := new(abi.Batch)
				for i := range events {
					input.Events = append(input.Events, abi.Event{Body: input.Store(body), Origin: uint32(i)})
				}
				b.Run(read.name, func(b *testing.B) {
					best := time.Hour
					for b.Loop() {
						began := time.Now()
						output, _, err := instance.Intercept(input)
						if err != nil || output.Len() != events || int(output.Own(events - 1)[0].Value.Length) != read.bytes {
							b.Fatal("the headers were not set:", err)
						}
						spare.Put(output) // as the agent does
						best = min(best, time.Since(began))
					}
					b.ReportMetric(float64(b.Elapsed())/float64(b.N*events), "ns/event")
					b.ReportMetric(float64(best)/events, "best-ns/event") // shows what a shared machine adds to the mean
				})
			}
		})
	}
}

func newInterceptor(b *testing.B, language string) *plugin.Instance {
	toolchain.Need(b, language)
	must := func(err error) {
		if b.Helper(); err != nil {
			b.Fatal(err)
		}
	}
	dir := filepath.Join(b.TempDir(), "word")
	must(scaffold.Write(sdk.Files(), dir, language, "interceptor"))
	toolchain.Make(b, dir)
	wasm, err := os.ReadFile(filepath.Join(dir, "word.wasm"))
	must(err)
	runtime, err := plugin.NewRuntime(sandbox.Config{})
	must(err)
	b.Cleanup(func() { must(runtime.Close()) })
	module, err := runtime.Load(b.Context(), wasm)
	must(err)
	limits := plugin.Limits{Memory: 64 << 20, Timeout: time.Minute, CPUShare: 1, Output: 16 << 20}
	spec := &plugin.Spec{
		Module: module, Plugin: &module.Plugins[0], Limits: limits,
		Account: plugin.NewAccount(zap.NewNop(), new(stats.Component), plugin.NewAllowance(limits)),
		Options: func(func(resource.Grant) abi.Pairs) abi.Pairs { return abi.Pairs{}.AddString("header", "word") },
	}
	instance, err := spec.New(nil)
	must(err)
	b.Cleanup(instance.Close)
	return instance
}
