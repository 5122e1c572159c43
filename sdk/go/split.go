package sdk

// Splitter cuts bytes into lines that end in LF or CRLF.
type Splitter struct {
	whole, final *Kernel
	consumed     int
	batch        *Batch
}

// NewSplitter returns a splitter that finds up to maxEvents lines at a time. newline is nil,
// or the bytes of LF in a charset such as UTF-16.
func NewSplitter(maxEvents int, newline []byte) (*Splitter, error) {
	spec := Pairs(nil).AddInt("max_events", int64(maxEvents))
	if newline != nil {
		spec = spec.Add("newline", newline)
	}
	whole, err := NewKernel("split", spec)
	if err != nil {
		return nil, err
	}
	final, err := NewKernel("split", spec.AddBool("final", true))
	return &Splitter{whole: whole, final: final}, err
}

// Split replaces b's events with the lines of data, and returns how many bytes they took. With final, a last line
// needs no ending. The bodies are not copied: leave data alone until b is sent.
func (s *Splitter) Split(b *Batch, data []byte, final bool) (consumed int, err error) {
	kernel := s.whole
	if final {
		kernel = s.final
	}
	b.Reset()
	table, err := kernel.ApplyBytes(data)
	if err != nil {
		return 0, err
	}
	length, _, err := b.raw.ReadTable(table)
	b.raw.Data, b.borrowed = data[:length:length], true
	s.batch, s.consumed = b, int(length)
	return s.consumed, err
}

// End returns how many bytes the first n lines of the last Split took, while their bodies are unchanged.
func (s *Splitter) End(n int) int {
	if n == s.batch.Len() {
		return s.consumed
	}
	return int(s.batch.raw.Events[n].Body.Offset)
}
