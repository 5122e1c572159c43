package kernel

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/abi/kernel/internal/meter"
)

type splitter struct {
	maxEvents int
	final     bool
	lf, cr    string // one code unit each
	mark      int    // the index of the byte of lf that is not zero
}

func prepareSplit(pairs abi.Pairs) (Kernel, abi.Pairs, error) {
	spec := readSpec(pairs)
	s := &splitter{
		maxEvents: int(min(spec.number("max_events", math.MaxInt32, 1, math.MaxInt64), math.MaxInt32)),
		final:     spec.flag("final"),
		lf:        "\n",
	}
	if newline, given := spec.text("newline"); given {
		s.lf = newline
	}
	if err := spec.finish(); err != nil {
		return nil, nil, err
	}
	mark := strings.Trim(s.lf, "\x00")
	if len(mark) != 1 || len(s.lf) == 3 || len(s.lf) > 4 {
		return nil, nil, invalid("newline is %.16q, but must be 1, 2 or 4 bytes of which just one is not zero", s.lf)
	}
	s.mark, s.cr = strings.Index(s.lf, mark), strings.Replace(s.lf, mark, "\r", 1)
	return s, nil, nil
}

func (s *splitter) Apply(dst []byte, in *abi.Batch, budget Budget) ([]byte, error) {
	c := newCall(dst, budget)
	c.out = append(c.out, make([]byte, abi.TablePrefixSize)...)
	data, events, consumed := in.Data, 0, 0
	for events < s.maxEvents && consumed < len(data) {
		end, next := s.shortLine(data, consumed)
		if next < 0 {
			end, next = s.line(&c.Meter, data, consumed)
		}
		if next < 0 {
			if !s.final {
				break
			}
			end, next = len(data), len(data)
		}
		out := binary.LittleEndian.AppendUint64(c.out, uint64(consumed)|uint64(end-consumed)<<32)
		out = binary.LittleEndian.AppendUint64(out, 0) // no headers
		c.out = binary.LittleEndian.AppendUint32(out, uint32(events))
		if !c.Spend(abi.EventSize+(next-consumed)/16) || !c.fits(0) {
			return c.finish(false)
		}
		events, consumed = events+1, next
	}
	c.putWord(c.start, events)
	c.putWord(c.start+12, consumed)
	return c.finish(true)
}

// shortLine is line for the usual case, and returns -1 and -1 for any other.
func (s *splitter) shortLine(data []byte, start int) (end, next int) {
	const short = 4096
	if len(s.lf) > 1 {
		return -1, -1
	}
	switch length := bytes.IndexByte(data[start:min(start+short, len(data))], s.lf[0]); {
	case length < 0:
		return -1, -1
	case length > 0 && data[start+length-1] == '\r':
		return start + length - 1, start + length + 1
	default:
		return start + length, start + length + 1
	}
}

// line returns where the line at start ends and the next begins, or -1 and -1 when it has no ending.
func (s *splitter) line(m *meter.Meter, data []byte, start int) (end, next int) {
	const window = 1 << 20
	width := len(s.lf)
	for at := start + s.mark; at < len(data); {
		found := bytes.IndexByte(data[at:min(at+window, len(data))], s.lf[s.mark])
		if found < 0 {
			if at += window; at < len(data) && !m.Spend(window/16) {
				break
			}
			continue
		}
		end, at = at+found-s.mark, at+found+1
		if !m.Spend(4 + found/16) {
			break
		}
		if next = end + width; width > 1 && (end%width != 0 || next > len(data) || string(data[end:next]) != s.lf) {
			continue
		}
		if end > start && data[end-width+s.mark] == '\r' && string(data[end-width:end]) == s.cr {
			end -= width
		}
		return end, next
	}
	return -1, -1
}
