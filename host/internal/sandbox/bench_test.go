package sandbox

import (
	"slices"
	"testing"
	"time"

	"github.com/tetratelabs/wazero"

	"github.com/flumewasm/flumewasm/host/internal/meter"
)

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func BenchmarkStopSpinningGuest(b *testing.B) {
	if !meter.Enabled {
		b.Skip("nothing stops a guest in an unmetered build")
	}
	const timeout = 50 * time.Millisecond
	m := compile(b, newEngine(b, Config{}), wat(b, `(func (export "run") (loop (br 0)))`))
	var late []time.Duration
	for b.Loop() {
		in := instantiate(b, m, Options{Limits: Limits{Timeout: timeout}})
		start := time.Now()
		_, err := in.Call("run")
		late = append(late, time.Since(start)-timeout)
		wantError(b, err, ErrTimeout)
		in.Close()
	}
	slices.Sort(late)
	b.ReportMetric(milliseconds(late[len(late)/2]), "median-ms-late")
	b.ReportMetric(milliseconds(late[len(late)-1]), "worst-ms-late")
}

func BenchmarkCall(b *testing.B) {
	for _, export := range []string{"empty", "host"} {
		b.Run(export, func(b *testing.B) {
			in := withHost(b, Limits{Timeout: time.Minute}, func(*Instance) {}, `(func (export "empty")) (func (export "host") (call $host))`)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := in.Call(export); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkMetering runs the same code with and without the pass in turn, and reports the median ratio.
func BenchmarkMetering(b *testing.B) {
	for language, guest := range map[string]struct {
		build   func(testing.TB) []byte
		exports []string
	}{
		"Go":   {buildGo, []string{"run"}},
		"Rust": {buildRust, []string{"run", "find_byte", "hash_bytes"}},
		"C":    {buildC, []string{"run"}},
	} {
		b.Run(language, func(b *testing.B) {
			wasm := guest.build(b)
			plain := untouched(b, wazero.NewRuntimeConfig(), wasm)
			in := instantiate(b, compile(b, newEngine(b, Config{}), wasm), Options{Limits: Limits{Timeout: time.Minute}})
			for _, export := range guest.exports {
				b.Run(export, func(b *testing.B) {
					function := plain.ExportedFunction(export)
					var ratios []float64
					for b.Loop() {
						start := time.Now()
						if _, err := function.Call(b.Context(), 50); err != nil {
							b.Fatal(err)
						}
						middle := time.Now()
						call(b, in, export, 50)
						ratios = append(ratios, float64(time.Since(middle))/float64(middle.Sub(start)))
					}
					slices.Sort(ratios)
					b.ReportMetric(ratios[len(ratios)/2], "metered/plain")
				})
			}
		})
	}
}

// BenchmarkWarmStart loads a Go module from the cache and starts it.
func BenchmarkWarmStart(b *testing.B) {
	wasm, config := buildGo(b), Config{CacheDir: privateDir(b)}
	start := time.Now()
	compile(b, newEngine(b, config), wasm)
	cold := time.Since(start)
	for b.Loop() {
		e := newEngine(b, config)
		instantiate(b, compile(b, e, wasm), Options{})
		e.Close()
	}
	b.ReportMetric(milliseconds(cold), "cold-ms")
	b.ReportMetric(float64(len(wasm))/1e6, "module-MB")
}

// BenchmarkThousandInstances reports what a thousand small guests add to the process, once each has run.
func BenchmarkThousandInstances(b *testing.B) {
	const count = 1000
	wasm := buildRust(b)
	for b.Loop() {
		e := newEngine(b, Config{})
		m := compile(b, e, wasm)
		heap := allocatedBy(func() {
			for range count {
				call(b, instantiate(b, m, Options{Limits: Limits{Memory: 64 << 20}}), "run", 10)
			}
		})
		b.ReportMetric(float64(e.MemoryInUse())/1e6, "guest-MB")
		b.ReportMetric(float64(heap)/1e6, "heap-MB")
		e.Close()
	}
}
