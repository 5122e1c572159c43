package simdisk

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
)

// What a power cut does to everything that is not synced. With any other value each change has a fate of its own.
const (
	keepAll = iota
	dropAll
)

// node is a file or, if it has entries, a directory.
type node struct {
	data      []byte
	durable   []byte // never changed in place
	writes    []write
	allocated int64

	entries        map[string]*node
	durableEntries map[string]*node
	links          []link
}

type write struct {
	offset   int
	data     []byte
	truncate bool
}

// link is a creation, removal or rename.
type link struct {
	from, to string
	node     *node
}

func newDir() *node { return &node{entries: map[string]*node{}, durableEntries: map[string]*node{}} }

func (w write) onto(data []byte) []byte {
	if end := w.offset + len(w.data); end > len(data) {
		data = append(data, make([]byte, end-len(data))...)
	}
	if w.truncate {
		return data[:w.offset]
	}
	copy(data[w.offset:], w.data)
	return data
}

func (l link) onto(entries map[string]*node) {
	delete(entries, l.from)
	if l.to != "" {
		entries[l.to] = l.node
	}
}

func (n *node) relink(l link) {
	l.onto(n.entries)
	n.links = append(n.links, l)
}

func (n *node) truncate(size int) {
	w := write{offset: size, truncate: true}
	n.data, n.writes, n.allocated = w.onto(n.data), append(n.writes, w), int64(size)
}

func (n *node) used() int64 {
	used := n.allocated
	for _, entry := range n.entries {
		used += entry.used()
	}
	return used
}

func kept(random *rand.Rand, mode int) bool {
	return mode == keepAll || mode != dropAll && random.IntN(2) == 0
}

// settled returns the file's content once each write has met its fate.
func (n *node) settled(random *rand.Rand, mode int) []byte {
	data := bytes.Clone(n.durable)
	for _, w := range n.writes {
		switch {
		case kept(random, mode):
			data = w.onto(data)
		case mode != dropAll && len(w.data) > 0 && random.IntN(3) > 0:
			data = w.torn(random, data).onto(data)
		}
	}
	return data
}

// torn returns w cut short, or with a stretch that is zeros or garbage.
func (w write) torn(random *rand.Rand, old []byte) write {
	from, how := random.IntN(len(w.data)), random.IntN(3)
	if how == 0 {
		w.data = w.data[:from]
		return w
	}
	w.data = bytes.Clone(w.data)
	for i := range w.data[from:][:1+random.IntN(len(w.data)-from)] {
		if at := w.offset + from + i; at >= len(old) || old[at] != w.data[from+i] {
			w.data[from+i] = byte(random.Uint32()) * byte(how-1)
		}
	}
	return w
}

func (n *node) afterPowerCut(random *rand.Rand, mode int) *node {
	if n.entries == nil {
		data := n.settled(random, mode)
		return &node{data: bytes.Clone(data), durable: data, allocated: max(n.allocated, int64(len(data)))}
	}
	entries := maps.Clone(n.durableEntries)
	for _, l := range n.links {
		if kept(random, mode) {
			l.onto(entries)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entries[name] = entries[name].afterPowerCut(random, mode)
	}
	return &node{entries: entries, durableEntries: maps.Clone(entries)}
}

func (n *node) clone(clones map[*node]*node) *node {
	if clones[n] != nil {
		return clones[n]
	}
	c := &node{
		data: bytes.Clone(n.data), durable: n.durable, writes: slices.Clone(n.writes), allocated: n.allocated,
		entries: maps.Clone(n.entries), durableEntries: maps.Clone(n.durableEntries), links: slices.Clone(n.links),
	}
	clones[n] = c
	for _, entries := range []map[string]*node{c.entries, c.durableEntries} {
		for name, entry := range entries {
			entries[name] = entry.clone(clones)
		}
	}
	for i := range c.links {
		c.links[i].node = c.links[i].node.clone(clones)
	}
	return c
}
