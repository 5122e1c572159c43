package exec

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/flumewasm/flumewasm/plugins/internal/records"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

const maxStderrLine = 2048

// run is one run of the command, with the output that may yet be needed. It is a records.Input.
type run struct {
	sdk.Process
	logStderr bool

	position records.Position
	output   []byte
	start    int64 // of output
	behind   bool  // output has records that are not committed, so no more is read
	ended    bool

	stderr []byte // its last bytes; with logStderr, its unfinished line
}

func (r *run) ReadAt(p []byte, offset int64) (int, error) {
	return copy(p, r.output[offset-r.start:]), nil
}

func (r *run) fill() error {
	if r.behind || r.ended {
		return nil
	}
	r.output, r.behind = slices.Grow(r.output, sdk.BatchBytes), true
	n, err := r.Read(r.output[len(r.output):][:sdk.BatchBytes])
	r.output, r.ended = r.output[:len(r.output)+n], errors.Is(err, io.EOF)
	if err != nil && !r.ended && !errors.Is(err, sdk.ErrAgain) {
		return err
	}
	return r.readStderr()
}

func (r *run) advance(step *records.Step) {
	if r.position, r.behind = step.Position, !step.AtEnd; step.AtEnd {
		needed := r.position.Needs()
		r.output, r.start = append(r.output[:0], r.output[needed-r.start:]...), needed
	}
}

func (r *run) readStderr() error {
	text, forgotten, err := r.Stderr()
	r.stderr = append(r.stderr, text...)
	if !r.logStderr {
		r.stderr = r.stderr[max(len(r.stderr)-maxStderrLine, 0):]
		return err
	}
	if forgotten > 0 {
		sdk.Warn("missed " + strconv.Itoa(forgotten) + " bytes of the command's standard error")
	}
	for len(r.stderr) > 0 {
		line, rest, whole := bytes.Cut(r.stderr, []byte("\n"))
		if !whole && !r.ended && len(line) < maxStderrLine {
			break
		}
		if line, r.stderr = bytes.TrimSpace(line), rest; len(line) > 0 {
			sdk.Warn("standard error: " + string(line))
		}
	}
	return err
}

func (r *run) lastWords() string {
	if words := bytes.TrimSpace(r.stderr); len(words) > 0 {
		return ": " + string(words)
	}
	return ""
}
