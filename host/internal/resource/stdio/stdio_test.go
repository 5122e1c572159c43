package stdio

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/resource"
)

func activate(t *testing.T, kind resource.Kind, owner string) (resource.Grant, error) {
	t.Helper()
	grant, err := kind.New(resource.Request{Owner: owner})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { grant.Close() })
	return grant, grant.Activate()
}

func grantInput(t *testing.T, stream io.Reader) resource.Grant {
	t.Helper()
	grant, err := activate(t, Kinds(&resource.Environment{Stdin: stream})[0], "a")
	if err != nil {
		t.Fatal(err)
	}
	return grant
}

// join attaches an instance, and lets the agent read as far ahead as it will.
func join(grant resource.Grant) *reader {
	r := grant.Attach(func() {}).(*reader)
	r.Ready()
	synctest.Wait()
	return r
}

func wantRead(t *testing.T, r *reader, offset int64, want string, wantErr error) {
	t.Helper()
	p := make([]byte, 4)
	if n, err := r.Read(t.Context(), p, offset); string(p[:n]) != want || !errors.Is(err, wantErr) {
		t.Fatalf("at %d: got %q, %v; want %q, %v", offset, p[:n], err, want, wantErr)
	}
}

func TestInputIsKeptForTheNextInstanceUntilReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		grant := grantInput(t, strings.NewReader("abcdef"))
		first := join(grant)
		wantRead(t, first, 0, "abcd", nil)
		wantRead(t, first, 7, "", abi.Invalid)
		if _, err := first.Control(t.Context(), "release", abi.Pairs(nil).AddInt("offset", 5)); !errors.Is(err, abi.Invalid) {
			t.Fatalf("releasing unread bytes: %v", err)
		}
		if _, err := first.Control(t.Context(), "release", abi.Pairs(nil).AddInt("offset", 2).AddString("note", "mine")); err != nil {
			t.Fatal(err)
		}

		second := join(grant)
		if at, _ := second.Control(t.Context(), "position", nil); at.Int("offset") != 2 || at.Text("note") != "mine" {
			t.Fatalf("the position is %q", at)
		}
		wantRead(t, second, 1, "", abi.Invalid)
		wantRead(t, second, -1, "cdef", nil)
		if !second.Ready() {
			t.Error("the end of the input does not end a wait")
		}
		if wantRead(t, second, -1, "", io.EOF); second.Ready() {
			t.Error("the end of the input ends every wait")
		}
	})
}

func TestArrivalWakesTheGuestAndAFailureIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stream, feed := io.Pipe()
		woken := make(chan struct{}, 2)
		r := grantInput(t, stream).Attach(func() { woken <- struct{}{} }).(*reader)
		wantRead(t, r, 0, "", abi.Again)
		_, _ = feed.Write([]byte("a"))
		<-woken
		wantRead(t, r, 0, "a", nil)
		feed.CloseWithError(iotest.ErrTimeout)
		<-woken
		wantRead(t, r, 1, "", iotest.ErrTimeout)
	})
}

func TestReadingAheadIsBoundedAndCanBePaused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 4 * readAhead
		stream := bytes.NewReader(make([]byte, size))
		grant := grantInput(t, stream)
		grant.Attach(func() {})
		if synctest.Wait(); stream.Len() != size {
			t.Fatal("a guest that was only configured took input")
		}
		r := join(grant)
		_, _ = r.Control(t.Context(), "pause", nil)
		n, _ := r.Read(t.Context(), make([]byte, size), 0)
		if synctest.Wait(); n != readAhead || stream.Len() != size-readAhead {
			t.Fatalf("the guest read %d bytes and the agent %d", n, size-stream.Len())
		}
		if join(grant); stream.Len() != size-2*readAhead {
			t.Fatalf("after the pause the agent read %d bytes", size-stream.Len())
		}
	})
}

func TestOneComponentAtATimeHasTheInput(t *testing.T) {
	kind := Kinds(&resource.Environment{})[0]
	first, _ := activate(t, kind, "a")
	if _, err := activate(t, kind, "b"); err == nil || !strings.Contains(err.Error(), "a already reads standard input") {
		t.Fatalf("got %v", err)
	}
	first.Close()
	if _, err := activate(t, kind, "b"); err != nil {
		t.Fatal(err)
	}
}

// trickle takes a byte at a time, and lets others run between two.
type trickle chan byte

func (w trickle) Write(p []byte) (int, error) {
	for _, b := range p {
		w <- b
	}
	return len(p), nil
}

func TestWritesNeverInterleaveAndAStuckOneCanBeLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stream := make(trickle)
		grant, _ := activate(t, Kinds(&resource.Environment{Stdout: stream})[1], "a")
		out := grant.Attach(nil).(resource.Writer)
		ctx, cancel := context.WithCancel(t.Context())
		var writers sync.WaitGroup
		writers.Go(func() {
			if err := out.Write(ctx, []byte("aaa")); !errors.Is(err, context.Canceled) {
				t.Errorf("the stuck write gave %v", err)
			}
		})
		synctest.Wait()
		cancel()
		writers.Wait()
		writers.Go(func() { _ = out.Write(t.Context(), []byte("bbb")) })
		synctest.Wait()
		if got := string([]byte{<-stream, <-stream, <-stream, <-stream, <-stream, <-stream}); got != "aaabbb" {
			t.Errorf("got %q", got)
		}
	})
}
