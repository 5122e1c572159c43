package stdin

import (
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flumewasm/flumewasm/abi"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

// stream answers as docs/resources/stdio.md says.
type stream struct {
	text     string
	ended    bool
	released abi.Pairs
}

func (s *stream) start(t *testing.T, options sdktest.Options) *sdktest.Runner {
	options["stdin"] = &sdktest.Resource{
		Read: func(p []byte, offset int64) (int, error) {
			if offset < s.released.Int("offset") {
				return 0, abi.Invalid
			}
			if n := copy(p, s.text[offset:]); n > 0 || !s.ended {
				return n, nil
			}
			return 0, io.EOF
		},
		Control: func(op string, args abi.Pairs) (abi.Pairs, error) {
			if op == "release" {
				s.released = slices.Clone(args)
			}
			return s.released, nil
		},
	}
	return sdktest.NewSource(t, "stdin", options)
}

func wantSoFar(t *testing.T, r *sdktest.Runner, want ...string) {
	t.Helper()
	for i := 0; i < 20 && !r.Done; i++ {
		if _, err := r.Step(); err != nil {
			t.Fatal(err)
		}
	}
	if got := sdktest.Bodies(r.Events); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestANewInstanceGoesOnFromTheLastCommit(t *testing.T) {
	in := &stream{text: "\ufeffa\r\nhel"}
	r := in.start(t, sdktest.Options{})
	wantSoFar(t, r, "a")
	in.text += "lo\nb\nc"
	r.CommitErrors = []error{sdk.ErrClosed}
	if _, err := r.Step(); err == nil {
		t.Fatal("the commit did not fail")
	}
	r.Restart()
	r.TransactionCapacity, in.ended = 1, true
	if wantSoFar(t, r, "a", "hello", "b", "c"); !r.Done {
		t.Error("the source goes on")
	}
}

func TestAStopCommitsWhatWasTakenFromTheStream(t *testing.T) {
	in := &stream{text: "a\nb"}
	r := in.start(t, sdktest.Options{"batch_size": 1})
	r.CommitErrors = []error{sdk.ErrStopping, sdk.ErrFull}
	if err := r.Stop(); err != nil || !slices.Equal(sdktest.Bodies(r.Events), []string{"a", "b"}) {
		t.Fatalf("got %v, %v", r.Events, err)
	}
}

func TestAMultilineRecordFollowsAfterSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := (&stream{text: "a\n b\n"}).start(t, sdktest.Options{"multiline": sdktest.Options{}})
		wantSoFar(t, r)
		time.Sleep(time.Second)
		wantSoFar(t, r, "a\n b")
	})
}
