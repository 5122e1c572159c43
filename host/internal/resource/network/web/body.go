package web

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
)

var (
	errOverBudget = errors.New("too many requests are waiting")
	errInflated   = errors.New("over max_decompressed_size")
)

// budget bounds the bodies that one server holds at a time.
func (s *Server) budget() int64 { return max(4*s.MaxBody, 2*s.MaxDecompressed, 64<<20) }

// readBody reads the whole body before the guest hears of the request, so that a slow client stalls no other.
func (r *request) readBody(control *http.ResponseController) *response {
	s := r.server
	if r.http.ContentLength > s.MaxBody {
		return s.bodyRefusal(&http.MaxBytesError{})
	}
	var body io.Reader = progressing{http.MaxBytesReader(nil, r.http.Body, s.MaxBody), control, s.stall()}
	limit, expected := s.MaxBody, r.http.ContentLength
	var err error
	switch encoding := strings.ToLower(strings.Join(r.http.Header.Values("Content-Encoding"), ",")); encoding {
	case "", "identity":
	case "gzip", "x-gzip":
		limit, expected = s.MaxDecompressed, -1
		body, err = gzip.NewReader(body)
	default:
		return refusal(http.StatusUnsupportedMediaType, fmt.Sprintf("Content-Encoding %.40q is not supported; use gzip or none", encoding)).with("Accept-Encoding", "gzip")
	}
	if err == nil {
		err = r.fill(body, limit, expected)
	}
	if err != nil {
		return s.bodyRefusal(err)
	}
	_ = control.SetReadDeadline(time.Time{})
	return nil
}

// fill grows the body piece by piece as bytes arrive, so that a stated length reserves nothing.
func (r *request) fill(body io.Reader, limit, expected int64) error {
	for size := int64(16 << 10); ; size = min(2*size, 256<<10) {
		if expected >= 0 {
			size = min(size, expected-r.size+1) // one more, to meet the end
		}
		r.held += size
		if r.server.held.Add(size) > r.server.budget() {
			return errOverBudget
		}
		piece := make([]byte, size)
		n, err := readSome(body, piece)
		r.body = append(r.body, piece[:n])
		switch r.size += int64(n); {
		case r.size > limit:
			return errInflated
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

// readSome is io.ReadFull, except that it keeps a clean end apart from a body that was cut short.
func readSome(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var count int
		count, err = r.Read(p[n:])
		n += count
	}
	return n, err
}

func (s *Server) bodyRefusal(err error) *response {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		return refusal(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over max_body_size, %d bytes", s.MaxBody))
	case errors.Is(err, errInflated):
		return refusal(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body inflates to over max_decompressed_size, %d bytes", s.MaxDecompressed))
	case errors.Is(err, errOverBudget):
		return unavailable(err.Error())
	case errors.Is(err, os.ErrDeadlineExceeded):
		return refusal(http.StatusRequestTimeout, "the body stopped coming")
	}
	return refusal(http.StatusBadRequest, "cannot read the body: "+err.Error())
}

// progressing fails when no byte comes for a while.
type progressing struct {
	io.Reader
	control *http.ResponseController
	stall   time.Duration
}

func (r progressing) Read(p []byte) (int, error) {
	_ = r.control.SetReadDeadline(time.Now().Add(r.stall))
	return r.Reader.Read(p)
}
