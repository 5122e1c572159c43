package kernel

import (
	"encoding/binary"

	"github.com/flumewasm/flumewasm/abi"
)

// A plainTemplate has no times and no escapes, as most have. It renders a batch in one loop.
type plainTemplate []plainPart

type plainPart struct {
	part
	key abi.Span // where the batch last had this header's key
}

func (r *renderer) asPlain() (plain plainTemplate) {
	switch {
	case r.format == "text":
		plain = plainTemplate{{part: part{kind: bodyPart}}}
	case r.format == "json" || r.escape != "none" || r.clock != nil:
		return nil
	}
	for _, p := range r.parts {
		plain = append(plain, plainPart{part: p})
	}
	if r.newline {
		plain = append(plain, plainPart{part: part{kind: literalPart, text: "\n"}})
	}
	return plain
}

// appendAll appends each event's text, and writes where it ends to the words at ends.
func (t plainTemplate) appendAll(c *call, in *abi.Batch, ends int) bool {
	for i := range t {
		t[i].key = abi.Span{Offset: absentOffset}
	}
	out, texts, most := c.out, len(c.out), c.start+c.limit
	for i := range in.Events {
		start := len(out)
		for j := range t {
			var value []byte
			switch p := &t[j]; {
			case p.kind == bodyPart:
				value = in.Body(i)
			case p.kind == headerPart:
				value = p.valueIn(in, i)
			case len(p.text) == 1:
				out = append(out, p.text[0])
				continue
			default:
				out = append(out, p.text...) // the template's length bounds these
				continue
			}
			if len(out)+len(value) > most {
				return false
			}
			out = append(out, value...)
		}
		binary.LittleEndian.PutUint32(out[ends+4*i:], uint32(len(out)-texts))
		if len(out) > most || !c.Spend(len(t)*lookupWork(in, i)+(len(out)-start)/8) {
			return false
		}
	}
	c.out = out
	return true
}

const absentOffset = 1<<32 - 1

// valueIn is Batch.Header, with no comparison of bytes where the key lies where it did before.
func (p *plainPart) valueIn(in *abi.Batch, event int) []byte {
	own := in.Own(event)
	for i := len(own) - 1; i >= 0; i-- {
		h := &own[i]
		if h.Key == p.key || int(h.Key.Length) == len(p.text) && string(in.Bytes(h.Key)) == p.text {
			p.key = h.Key
			return in.Bytes(h.Value)
		}
	}
	value, _ := in.Header(event, p.text)
	return value
}
