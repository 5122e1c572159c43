// Package stdin is the source that reads the agent's standard input.
package stdin

import (
	"errors"
	"io"
	"time"

	"github.com/flumewasm/flumewasm/plugins/internal/records"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[source]("stdin", "Reads lines from the agent's standard input, until it ends.")
}

type source struct {
	Stdin sdk.Stdin `option:"stdin" help:"The agent's standard input."`
	records.Options

	reader   *records.Reader
	sender   records.Sender
	position records.Position
	final    bool // no more input will be read
	note     []byte
	ready    []sdk.Handle
}

func (s *source) Configure() (err error) {
	s.reader, err = records.NewReader(s.Options)
	return err
}

// Start goes on where an earlier instance committed last.
func (s *source) Start() error {
	_, note, err := s.Stdin.Position()
	if len(note) > 0 {
		s.position = (&records.Decoder{Rest: note}).Position()
	}
	return err
}

// arrived is the input as far as it has come.
type arrived struct{ sdk.Stdin }

func (a arrived) ReadAt(p []byte, offset int64) (int, error) {
	n, err := a.Stdin.ReadAt(p, offset)
	if errors.Is(err, sdk.ErrAgain) {
		err = nil
	}
	return n, err
}

func (s *source) Poll() error {
	step, err := s.send()
	switch {
	case errors.Is(err, records.ErrSmaller):
		return nil
	case err != nil || !step.AtEnd:
		return err
	case s.final:
		return sdk.ErrDone
	}
	if err := s.sender.Gather(); err != nil {
		return err
	}
	if _, err := s.Stdin.ReadAt(make([]byte, 1), step.Size); !errors.Is(err, sdk.ErrAgain) {
		if s.final = errors.Is(err, io.EOF); s.final {
			return nil
		}
		return err
	}
	timeout := time.Minute
	if !step.Due.IsZero() {
		timeout = time.Until(step.Due)
	}
	s.ready, err = sdk.Wait(s.ready, timeout)
	return err
}

func (s *source) send() (records.Step, error) {
	step, err := s.reader.Next(arrived{s.Stdin}, s.position, s.sender.Room(), s.final)
	if err == nil {
		err = s.sender.Put(&step)
	}
	if err == nil {
		err = s.sender.Commit()
	}
	if err != nil {
		return step, err
	}
	s.position, s.note = step.Position, step.Position.Append(s.note[:0])
	return step, s.Stdin.Release(s.position.Needs(), s.note)
}

// Stop commits what the agent has already taken from the stream.
func (s *source) Stop() error {
	if err := s.Stdin.Pause(); err != nil {
		return err
	}
	s.final, s.sender.Patient = true, true
	for {
		if step, err := s.send(); !errors.Is(err, records.ErrSmaller) && (err != nil || step.AtEnd) {
			return err
		}
	}
}
