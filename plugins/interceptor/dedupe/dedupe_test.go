package dedupe

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/expect"
	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

func pass(plugin *sdktest.Interceptor, bodies ...string) []string {
	return sdktest.Bodies(plugin.Intercept(sdktest.Events(bodies...)...))
}

func TestDropsRepeatsWithinAndAcrossBatches(t *testing.T) {
	plugin := sdktest.NewInterceptor(t, "dedupe", nil)
	expect.Same(t, pass(plugin, "a", "b", "a", ""), []string{"a", "b", ""})
	expect.Same(t, pass(plugin, "", "b", "c"), []string{"c"})
	expect.Same(t, plugin.Counters["duplicates"], 3)
}

func TestABatchThatWasNotCommittedPassesAgain(t *testing.T) {
	plugin := sdktest.NewInterceptor(t, "dedupe", nil)
	pass(plugin, "a")
	if _, err := plugin.Process(sdktest.Events("a", "b", "c")...); err != nil {
		t.Fatal(err)
	}
	plugin.Settle(false)
	expect.Same(t, pass(plugin, "a", "b", "c"), []string{"b", "c"})
	expect.Same(t, plugin.Counters["duplicates"], 1)
}

func TestComparesHeaders(t *testing.T) {
	events := []sdktest.Event{
		{Body: "first", Headers: expect.Headers{"x": "ab", "y": "c"}},
		{Body: "other split", Headers: expect.Headers{"x": "a", "y": "bc"}},
		{Body: "same key", Headers: expect.Headers{"x": "ab", "y": "c"}},
		{Body: "no key"}, {Body: "no key"},
	}
	plugin := sdktest.NewInterceptor(t, "dedupe", sdktest.Options{"headers": []string{"x", "y"}})
	expect.Same(t, sdktest.Bodies(plugin.Intercept(events...)), []string{"first", "other split", "no key", "no key"})
	plugin = sdktest.NewInterceptor(t, "dedupe", sdktest.Options{"headers": []string{"x", "y"}, "with_body": true})
	expect.Same(t, plugin.Intercept(append(events, events[0])...), events)
}

func TestForgetsByTheAgeOfThePassage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plugin := sdktest.NewInterceptor(t, "dedupe", sdktest.Options{"max_age": "1m"})
		var passed []int
		for range 4 {
			passed = append(passed, len(pass(plugin, "a")))
			time.Sleep(40 * time.Second) // of a fake clock
		}
		expect.Same(t, passed, []int{1, 0, 1, 0})
	})
}

func TestTheWindowMatchesAPlainList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 5).Draw(t, "size")
		w, committed := newWindow(size, forever), []uint64{}
		for range 20 {
			passed := slices.Clone(committed)
			for _, id := range rapid.SliceOfN(rapid.Uint64Range(0, 7), 0, 12).Draw(t, "batch") {
				isNew := !slices.Contains(passed[max(0, len(passed)-size):], id)
				if w.admit(fingerprint{id}, 0) != isNew {
					t.Fatalf("%d after %v: want new = %v", id, passed, isNew)
				}
				if isNew {
					passed = append(passed, id)
				}
			}
			if rapid.Bool().Draw(t, "commit") {
				w.commit()
				committed = passed
			} else {
				w.rollBack()
			}
			if len(w.passed) > size {
				t.Fatalf("%d events are remembered", len(w.passed))
			}
		}
	})
}
