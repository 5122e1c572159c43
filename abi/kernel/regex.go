package kernel

import (
	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/abi/kernel/internal/pattern"
)

// absent is the offset and the length of a span that is not there: 0xFFFFFFFF on the wire.
const absent = -1

type regex struct {
	pattern  *pattern.Pattern
	mode     string
	header   string
	inHeader bool
}

func prepareRegex(pairs abi.Pairs) (Kernel, abi.Pairs, error) {
	spec := readSpec(pairs)
	source, given := spec.text("pattern")
	if !given {
		spec.fail("the spec has no pattern")
	}
	r := &regex{mode: spec.choice("mode", "test", "first", "all")}
	r.header, r.inHeader = spec.text("header")
	err := spec.finish()
	if err != nil {
		return nil, nil, err
	}
	if r.pattern, err = pattern.Compile(source); err != nil {
		return nil, nil, invalid("%v", err)
	}
	var info abi.Pairs
	for _, name := range r.pattern.Names()[1:] {
		info = info.AddString("group", name)
	}
	return r, info, nil
}

func (r *regex) Apply(dst []byte, in *abi.Batch, budget Budget) ([]byte, error) {
	c := newCall(dst, budget)
	for i := range in.Events {
		subject, present := in.Events[i].Body, true
		if r.inHeader {
			subject, present = headerSpan(in, i, r.header)
		}
		switch text := in.Bytes(subject); r.mode {
		case "test":
			var matched byte
			if present && r.pattern.Test(&c.Meter, text) {
				matched = 1
			}
			c.out = append(c.out, matched)
		case "first":
			r.appendFirst(&c, text, int(subject.Offset), present)
		default:
			r.appendAll(&c, text, int(subject.Offset), present)
		}
		if !c.proceed(lookupWork(in, i)) {
			return c.finish(false)
		}
	}
	return c.finish(true)
}

func (r *regex) appendFirst(c *call, text []byte, offset int, present bool) {
	if present {
		if match := r.pattern.Find(&c.Meter, text, 0); match != nil {
			appendMatch(c, match, offset)
			return
		}
	}
	for range 2 * len(r.pattern.Names()) {
		c.appendWord(absent)
	}
}

func (r *regex) appendAll(c *call, text []byte, offset int, present bool) {
	countAt, count := len(c.out), 0
	c.appendWord(0)
	if !present {
		return
	}
	for match := range r.pattern.All(&c.Meter, text) {
		appendMatch(c, match, offset)
		if count++; !c.proceed(len(match)) {
			return
		}
	}
	c.putWord(countAt, count)
}

func appendMatch(c *call, match []int32, offset int) {
	for i := 0; i < len(match); i += 2 {
		if start, end := int(match[i]), int(match[i+1]); start < 0 {
			c.appendWord(absent)
			c.appendWord(absent)
		} else {
			c.appendWord(offset + start)
			c.appendWord(end - start)
		}
	}
}

// headerSpan is Batch.Header, for callers that need to know where the value lies.
func headerSpan(in *abi.Batch, event int, key string) (abi.Span, bool) {
	for _, headers := range [...][]abi.Header{in.Own(event), in.Common} {
		for i := len(headers) - 1; i >= 0; i-- {
			if h := &headers[i]; int(h.Key.Length) == len(key) && string(in.Bytes(h.Key)) == key {
				return h.Value, true
			}
		}
	}
	return abi.Span{}, false
}

// lookupWork is what it costs to find one header of an event.
func lookupWork(in *abi.Batch, event int) int {
	return 8 * (1 + int(in.Events[event].HeaderCount) + len(in.Common))
}
