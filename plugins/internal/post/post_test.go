package post

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/flumewasm/flumewasm/abi"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

func init() { sdk.Register[words]("words", "") }

// words is a sink that groups bodies by their first letter. A 2xx answer may have a letter for each event:
// r refuses it, and a asks for it again.
type words struct {
	URL sdk.Endpoint `option:"url"`
	Options
	*Sender
	batch *sdk.Batch
}

func (w *words) Configure() (err error) {
	w.Sender, err = NewSender(w.Options, &w.URL, w)
	return err
}

func (w *words) Load(b *sdk.Batch) error {
	w.batch = b
	return nil
}

func (w *words) Describe(event int) (group, size int) {
	body := w.batch.Event(event).Body()
	return int(body[0]), len(body) + 1
}

func (w *words) Encode(events []int) (_ sdk.Call, body []byte) {
	for _, event := range events {
		body = append(append(body, w.batch.Event(event).Body()...), ' ')
	}
	return sdk.Call{}, body
}

func (w *words) Inspect(r *sdk.Response, events []int, refuse func(int, string)) (again []int, err error) {
	for i, verdict := range r.Body {
		switch verdict {
		case 'r':
			refuse(events[i], "inspected")
		case 'a':
			again, err = append(again, events[i]), errors.New("busy")
		}
	}
	return again, err
}

// answer is a response. A status of 0 is a server that cannot be reached.
type answer struct {
	status           int
	body, retryAfter string
}

type rig struct {
	*sdktest.Runner
	requests, accepted []string
}

func newRig(t testing.TB, options sdktest.Options, serve func(words []string) answer, bodies ...string) *rig {
	r := new(rig)
	options["url"] = &sdktest.Resource{Info: abi.Pairs(nil).AddString("address", "the server"), Open: func(abi.Pairs) (*sdktest.Resource, error) {
		var request, response strings.Builder
		return &sdktest.Resource{
			Write: sdktest.Stream(nil, &request).Write,
			Read:  func(p []byte, _ int64) (int, error) { return copy(p, response.String()), nil },
			Control: func(string, abi.Pairs) (abi.Pairs, error) {
				got := strings.Fields(request.String())
				r.requests = append(r.requests, strings.Join(got, " "))
				a := serve(got)
				if response.WriteString(a.body); a.status == 0 {
					return nil, abi.Closed
				} else if a.status == 200 {
					r.accepted = append(r.accepted, got...)
				}
				return abi.Pairs(nil).AddInt("status", int64(a.status)).AddInt("size", int64(len(a.body))).
					Add("headers", abi.Pairs(nil).AddString("retry-after", a.retryAfter)), nil
			},
		}, nil
	}}
	r.Runner = sdktest.NewSink(t, "words", options)
	r.Events = sdktest.Events(bodies...)
	return r
}

func script(answers ...answer) func([]string) answer {
	return func([]string) (next answer) {
		if len(answers) == 0 {
			return answer{status: 200}
		}
		next, answers = answers[0], answers[1:]
		return next
	}
}

func (r *rig) outcome(err error) string {
	return fmt.Sprintf("%q, %d left, rejected %v, %v", r.requests, len(r.Events), r.Rejected, err)
}

func TestWhatEachAnswerLeadsTo(t *testing.T) {
	for want, answers := range map[string][]answer{
		`["a1 a2" "b1"], 0 left, rejected [], <nil>`:                                               nil,
		`["a1 a2" "a1 a2" "a1 a2" "b1"], 0 left, rejected [], <nil>`:                               {{}, {status: 429}},
		`["a1 a2" "a1 a2" "a1 a2"], 3 left, rejected [], the server answered 502: no way`:          {{status: 500}, {status: 503}, {502, " no\r\nway\n", ""}},
		`["a1 a2"], 3 left, rejected [], the server answered 401`:                                  {{status: 401}},
		`["a1 a2" "a1" "a2" "b1"], 0 left, rejected [{{a1 map[]} the server answered 422}], <nil>`: {{status: 400}, {status: 422}},
		`["a1 a2" "a2" "b1"], 0 left, rejected [{{a1 map[]} inspected}], <nil>`:                    {{status: 200, body: "ra"}},
	} {
		r := newRig(t, sdktest.Options{"max_retries": 2}, script(answers...), "a1", "b1", "a2")
		if got := r.outcome(r.Run()); got != want {
			t.Errorf("%v:\n got %s\nwant %s", answers, got, want)
		}
	}
}

func TestALongRetryAfterFailsTheSinkWithoutARequest(t *testing.T) {
	r := newRig(t, sdktest.Options{}, script(answer{status: 503, retryAfter: "600"}), "a")
	first, second := r.Run(), r.Run()
	if first == nil || second == nil || !strings.Contains(second.Error(), "asked for no requests") || len(r.requests) != 1 {
		t.Fatal(first, r.outcome(second))
	}
}

func TestRequestsShrinkToWhatTheServerTakes(t *testing.T) {
	r := newRig(t, sdktest.Options{"batch_size": 400}, func(got []string) answer {
		return answer{status: map[bool]int{true: 413, false: 200}[len(got) > 100]}
	}, slices.Repeat([]string{strings.Repeat("a", 999)}, 4000)...)
	if err := r.Run(); err != nil || len(r.accepted) != 4000 || len(r.requests) != 43 {
		t.Fatalf("%d events in %d requests: %v", len(r.accepted), len(r.requests), err)
	}
}

func TestEachEventIsDeliveredOnceOrRejectedOnce(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		var bodies, good, bad []string
		for i, letter := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "a!"}), 1, 40).Draw(rt, "events") {
			if bodies = append(bodies, fmt.Sprint(letter, i)); letter == "a!" {
				bad = append(bad, bodies[i])
			} else {
				good = append(good, bodies[i])
			}
		}
		outages := script(rapid.SliceOf(rapid.SampledFrom([]answer{{}, {status: 503}, {status: 403}, {status: 200}})).Draw(rt, "outages")...)
		r := newRig(t, sdktest.Options{"max_retries": 1, "batch_size": 16}, func(got []string) answer {
			a := outages(nil)
			if a.status == 200 && strings.Contains(strings.Join(got, ""), "!") {
				a.status = 400
			}
			return a
		}, bodies...)
		r.CommitErrors = []error{nil, sdk.ErrFull}
		for r.Run() != nil {
		}
		var rejected []string
		for _, rejection := range r.Rejected {
			rejected = append(rejected, rejection.Event.Body)
		}
		slices.Sort(good)
		if slices.Sort(r.accepted); !slices.Equal(r.accepted, good) || !slices.Equal(rejected, bad) {
			rt.Fatalf("accepted %q, rejected %q", r.accepted, rejected)
		}
	})
}

func FuzzRetryAfter(f *testing.F) {
	now := time.Date(2025, 1, 2, 3, 4, 5, 0, time.UTC)
	wait := func(value, date string) time.Duration {
		return retryAfter(sdk.Pairs(nil).AddString("retry-after", value).AddString("date", date), now)
	}
	for c, want := range map[[2]string]time.Duration{
		{"7"}: 7 * time.Second, {"99999999999999999999"}: time.Hour, {"-1"}: 0, {"soon"}: 0,
		{"Thu, 02 Jan 2025 03:04:15 GMT"}:                                  10 * time.Second,
		{"Mon, 01 Jan 2001 00:00:30 GMT", "Mon, 01 Jan 2001 00:00:00 GMT"}: 30 * time.Second,
	} {
		if f.Add(c[0], c[1]); wait(c[0], c[1]) != want {
			f.Errorf("%q gives %v, want %v", c, wait(c[0], c[1]), want)
		}
	}
	f.Fuzz(func(t *testing.T, value, date string) {
		if got := wait(value, date); got < 0 || got > maxRetryAfter {
			t.Fatal(got)
		}
	})
}
