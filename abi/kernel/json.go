package kernel

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/abi/kernel/internal/meter"
)

const (
	maxJSONFields    = abi.MaxHeaders
	maxJSONFieldDots = 31
	jsonRowSize      = 12 // of an event, and of a value
)

// fieldNode is a step of the dotted paths that were asked for.
type fieldNode struct {
	name     string
	children []*fieldNode
	fields   []int  // the indexes of those that end here
	initials uint64 // a bit for the first byte of each child's name, modulo 64
}

func (n *fieldNode) insert(path string, field int) {
	for name := range strings.SplitSeq(path, ".") {
		i := slices.IndexFunc(n.children, func(child *fieldNode) bool { return child.name == name })
		if n.initials |= initial(name); i < 0 {
			i, n.children = len(n.children), append(n.children, &fieldNode{name: name})
		}
		n = n.children[i]
	}
	n.fields = append(n.fields, field)
}

func initial(name string) uint64 {
	if name == "" {
		return math.MaxUint64
	}
	return 1 << (name[0] % 64)
}

// find takes several steps for a key with dots, so that a.b is found in {"a.b":1} as in {"a":{"b":1}}.
func (n *fieldNode) find(key []byte) *fieldNode {
	for _, child := range n.children {
		switch size := len(child.name); {
		case len(key) == size && string(key) == child.name:
			return child
		case len(key) > size && key[size] == '.' && string(key[:size]) == child.name:
			return child.find(key[size+1:])
		}
	}
	return nil
}

type jsonFields struct {
	root   fieldNode
	fields int
	all    bool
}

func prepareJSON(pairs abi.Pairs) (Kernel, abi.Pairs, error) {
	spec := readSpec(pairs)
	paths := spec.list("field")
	j := &jsonFields{fields: len(paths), all: spec.flag("all")}
	if j.all && len(paths) > 0 {
		spec.fail("give either fields or all, not both")
	}
	if len(paths) > maxJSONFields {
		spec.fail("%d fields are asked for; the limit is %d", len(paths), maxJSONFields)
	}
	for _, path := range paths {
		if path == "" || strings.Count(path, ".") > maxJSONFieldDots {
			spec.fail("the field %.64q is empty or has more than %d dots", path, maxJSONFieldDots)
		}
	}
	if err := spec.finish(); err != nil {
		return nil, nil, err
	}
	for i, path := range paths {
		j.root.insert(path, i)
	}
	var info abi.Pairs
	for _, reason := range jsonReasons[1:] {
		info = info.AddString("reason", reason)
	}
	return j, info, nil
}

// jsonWalk is one Apply.
type jsonWalk struct {
	jsonScanner
	all    bool
	room   int         // for values
	values []jsonValue // of this event
	key    []byte
	texts  []byte // the strings that had escapes
}

func (j *jsonFields) Apply(dst []byte, in *abi.Batch, budget Budget) ([]byte, error) {
	c := newCall(dst, budget)
	if c.appendWord(in.Len()); !c.reserve(jsonRowSize * in.Len()) {
		return c.finish(false)
	}
	w := jsonWalk{jsonScanner: jsonScanner{meter: &c.Meter}, all: j.all, room: c.limit / jsonRowSize, values: make([]jsonValue, j.fields)}
	values := 0
	for i := range in.Events {
		w.values = w.values[:j.fields]
		clear(w.values)
		if w.body(in.Body(i), &j.root); w.problem == jsonValid {
			if len(w.values) > w.room || !w.appendValues(&c, int(in.Events[i].Body.Offset), len(in.Data)) {
				return c.finish(false)
			}
			values += len(w.values)
		}
		row := c.start + 4 + jsonRowSize*i
		c.putWord(row, int(w.problem))
		c.putWord(row+4, w.problemAt)
		c.putWord(row+8, values)
		if !c.proceed(8 + len(w.text) + j.fields) {
			return c.finish(false)
		}
	}
	c.out = append(c.out, w.texts...)
	return c.finish(true)
}

func (w *jsonWalk) appendValues(c *call, bodyOffset, dataLength int) bool {
	for _, v := range w.values {
		offset, length := bodyOffset+int(v.start), int(v.end-v.start)
		if v.escaped {
			before := len(w.texts)
			w.texts = appendUnescaped(w.meter, w.texts, w.text[v.start:v.end])
			offset, length = dataLength+before, len(w.texts)-before
		}
		c.out = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(c.out, uint64(v.kind)|uint64(offset)<<32), uint32(length))
		if !c.fits(len(w.texts)) || !c.Spend(jsonRowSize) {
			return false
		}
	}
	return true
}

func (w *jsonWalk) body(text []byte, root *fieldNode) {
	w.text, w.problem, w.problemAt = text, jsonValid, 0
	at := w.space(0)
	if w.peek(at) != '{' {
		w.fail(jsonNotObject, at)
	} else if at = w.object(at, 1, root); at >= 0 && w.space(at) < len(text) {
		w.fail(jsonTrailing, w.space(at))
	}
}

// value reads any value. node is nil where nothing is wanted.
func (w *jsonWalk) value(at, depth int, node *fieldNode) (v jsonValue, next int) {
	switch w.peek(at) {
	case '"':
		next, escaped := w.quoted(at + 1)
		return jsonValue{int32(at + 1), int32(next - 1), jsonString, escaped}, next
	case '{':
		v.kind, next = jsonObject, w.object(at, depth+1, node)
	case '[':
		v.kind, next = jsonArray, w.array(at, depth+1)
	case 't':
		v.kind, next = jsonBool, w.word(at, "true")
	case 'f':
		v.kind, next = jsonBool, w.word(at, "false")
	case 'n':
		v.kind, next = jsonNull, w.word(at, "null")
	default:
		v.kind, next = jsonNumber, w.number(at)
	}
	v.start, v.end = int32(at), int32(next)
	return v, next
}

func (w *jsonWalk) object(at, depth int, node *fieldNode) int {
	if depth > maxJSONDepth {
		return w.fail(jsonTooDeep, at)
	}
	if at = w.space(at + 1); w.peek(at) == '}' {
		return at + 1
	}
	for more := true; more; {
		at, more = w.separator(w.member(w.plainMembers(at, node), depth, node), '}')
	}
	return at
}

func (w *jsonWalk) array(at, depth int) int {
	if depth > maxJSONDepth {
		return w.fail(jsonTooDeep, at)
	}
	if at = w.space(at + 1); w.peek(at) == ']' {
		return at + 1
	}
	for more := true; more; {
		_, at = w.value(at, depth, nil)
		at, more = w.separator(at, ']')
	}
	return at
}

func (w *jsonWalk) separator(at int, closing byte) (next int, more bool) {
	if at < 0 || !w.meter.Spend(8) {
		return -1, false
	}
	switch at = w.space(at); w.peek(at) {
	case ',':
		return w.space(at + 1), true
	case closing:
		return at + 1, false
	}
	return w.fail(jsonUnexpected, at), false
}

// plainMembers reads members as far as they look like "key":"text", or "key":123, and are followed by a comma and a
// quote. Most do, and this is quicker. It leaves all else, and every mistake, to member.
func (w *jsonWalk) plainMembers(at int, node *fieldNode) int {
	text := w.text[:min(len(w.text), at+meter.Stride)]
	if w.all && node != nil || w.peek(at) != '"' {
		return at
	}
	start := at
	for {
		keyEnd := plainEnd(text, at+1)
		if keyEnd+3 >= len(text) || text[keyEnd] != '"' || text[keyEnd+1] != ':' {
			break
		}
		v, next := jsonValue{start: int32(keyEnd + 2), kind: jsonNumber}, keyEnd+3
		if first := text[keyEnd+2]; first == '"' {
			if next = plainEnd(text, next); next == len(text) || text[next] != '"' {
				break
			}
			v, next = jsonValue{start: v.start + 1, end: int32(next), kind: jsonString}, next+1
		} else if first-'1' < 9 {
			for next < len(text) && text[next]-'0' <= 9 {
				next++
			}
			v.end = int32(next)
		} else {
			break
		}
		if next+1 >= len(text) || text[next] != ',' || text[next+1] != '"' {
			break
		}
		if node != nil && node.initials>>(text[at+1]%64)&1 != 0 {
			w.meter.Spend(len(node.children))
			w.set(node.find(text[at+1:keyEnd]), v)
		}
		at = next + 1
	}
	w.meter.Spend(at - start)
	return at
}

func (w *jsonWalk) set(node *fieldNode, v jsonValue) {
	if node != nil {
		for _, field := range node.fields {
			w.values[field] = v
		}
		w.meter.Spend(len(node.fields))
	}
}

func (w *jsonWalk) member(at, depth int, node *fieldNode) int {
	if w.peek(at) != '"' {
		return w.fail(jsonUnexpected, at)
	}
	next, escaped := w.quoted(at + 1)
	if next < 0 {
		return -1
	}
	key := jsonValue{int32(at + 1), int32(next - 1), jsonString, escaped}
	if at = w.space(next); w.peek(at) != ':' {
		return w.fail(jsonUnexpected, at)
	}
	if node != nil {
		name := w.text[key.start:key.end]
		if escaped {
			w.key = appendUnescaped(w.meter, w.key[:0], name)
			name = w.key
		}
		w.meter.Spend(len(node.children))
		node = node.find(name)
	}
	v, next := w.value(w.space(at+1), depth, node)
	w.set(node, v)
	if w.all && depth == 1 && len(w.values) <= w.room {
		w.values = append(w.values, key, v)
	}
	return next
}
