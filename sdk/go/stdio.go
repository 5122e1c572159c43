package sdk

// ReadAt returns what has arrived from an offset on, and keeps it until Release.
// With nothing to return it gives ErrAgain, or io.EOF at the end.
func (s Stdin) ReadAt(p []byte, offset int64) (int, error) { return s.read(p, offset) }

// Release forgets the bytes before an offset, and leaves a note for the instance that follows a trap.
func (s Stdin) Release(offset int64, note []byte) error {
	_, err := s.Control("release", Pairs(nil).AddInt("offset", offset).Add("note", note))
	return err
}

// Position returns what the last Release was given.
func (s Stdin) Position() (offset int64, note []byte, err error) {
	result, err := s.Control("position", nil)
	note, _ = result.Get("note")
	return result.Int("offset"), note, err
}

// Pause keeps the agent from reading further ahead, so that Stop can commit the rest.
func (s Stdin) Pause() error {
	_, err := s.Control("pause", nil)
	return err
}
