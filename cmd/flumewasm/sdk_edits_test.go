package main_test

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// edits compares an SDK's shared header rows with plain maps, on random scripts.
func (probe sdkProbe) edits(t *testing.T) {
	f := probe.folder(t, sdkEditing(`word = "alpha"`))
	random := rand.New(rand.NewPCG(1, 2))
	var want []sdkEvent
	// A file is a batch. Removing its common header, or setting one, changes the rows of every event.
	for i, steps := range []string{"abcABCfrnkox", "abcABCfFrnkox", "abcBrnko*", "aaaF", "k", "x", "m"} {
		name := strconv.Itoa(i) + ".txt"
		bodies := make([]string, 300)
		for j := range bodies {
			bodies[j] = "do:"
			for range random.IntN(14) {
				bodies[j] += string(steps[random.IntN(len(steps))])
			}
		}
		if steps == "m" {
			bodies = []string{"do:amnkAo", "do:", "do:mF"}
		}
		f.Write("in/"+name, strings.Join(bodies, "\n"))
		want = append(want, sdkRunScripts(name, bodies)...)
	}
	f.Once()
	got := sdkEvents(t, f.Lines("out.json"))
	for i := range min(len(got), len(want)) {
		if got[i].Body != want[i].Body || !maps.Equal(got[i].Headers, want[i].Headers) {
			t.Fatalf("event %d, %q: %s", i, want[i].Body, cmp.Diff(want[i], got[i]))
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d events, want %d", len(got), len(want))
	}
}

// keys sets headers whose keys look alike to an SDK that compares or hashes their ends: they differ in one byte, or in
// length alone. There are more than an SDK remembers, and the values take every short length.
func (probe sdkProbe) keys(t *testing.T) {
	f := probe.folder(t, strings.Replace(sdkEditing(""), `"edit"`, `"fields"`, 1))
	var keys []string
	for length := range 27 {
		keys = append(keys, strings.Repeat("k", length))
		for at := range length {
			keys = append(keys, strings.Repeat("k", at)+"x"+strings.Repeat("k", length-at-1))
		}
	}
	random := rand.New(rand.NewPCG(3, 4))
	var want []sdkEvent
	for file := range 30 { // a batch each, with few keys or many
		name, some := strconv.Itoa(10+file)+".txt", keys
		if file > 0 {
			some = keys[random.IntN(len(keys)-12)*min(file-1, 1):][:12]
		}
		var text strings.Builder
		for range 40 {
			e := sdkEvent{Headers: map[string]string{"file": name}}
			for i := range 1 + random.IntN(12) {
				if random.IntN(4) == 0 || file == 0 {
					i = random.IntN(len(some))
				}
				value := strings.Repeat("0123456789é", 9)[:random.IntN(20)*random.IntN(5)]
				value = strings.ToValidUTF8(value, "")
				if _, has := e.Headers[some[i]]; !has {
					e.Headers[some[i]] = value
				}
				e.Body += some[i] + "=" + value + ";"
			}
			want = append(want, e)
			text.WriteString(e.Body + "\n")
		}
		f.Write("in/"+name, text.String())
	}
	f.Once()
	if diff := cmp.Diff(want, sdkEvents(t, f.Lines("out.json"))); diff != "" {
		t.Error(diff)
	}
}

func sdkRunScripts(file string, bodies []string) (output []sdkEvent) {
	families := make([][]*sdkEvent, len(bodies)) // each event, then its clones
	for i, body := range bodies {
		families[i] = []*sdkEvent{{body, map[string]string{"file": file}}}
	}
	dropped := map[*sdkEvent]bool{}
	for i, body := range bodies {
		e, script := families[i][0], body[len("do:"):]
		for at, step := range script {
			switch step {
			case 'k':
				e = &sdkEvent{e.Body, maps.Clone(e.Headers)}
				families[i] = append(families[i], e)
			case 'o':
				e = families[i][0]
			case 'x':
				dropped[e] = true
			case '*':
				for _, family := range families {
					for _, other := range family {
						other.Headers["b"] = "all"
					}
				}
			default:
				e.edit(script[at:])
			}
		}
	}
	for _, family := range families {
		for _, e := range family {
			if !dropped[e] {
				output = append(output, *e)
			}
		}
	}
	return output
}

// edit does the first step of a script.
func (e *sdkEvent) edit(script string) {
	switch step := script[:1]; step {
	case "a", "b", "c":
		e.Headers[step] = script
	case "A", "B", "C":
		delete(e.Headers, strings.ToLower(step))
	case "f":
		e.Headers["file"] = "own"
	case "F":
		delete(e.Headers, "file")
	case "r":
		if value, ok := e.Headers["a"]; ok {
			e.Body = value
		}
	case "n":
		size := 0
		for key, value := range e.Headers {
			size += len(key) + len(value)
		}
		e.Headers["size"] = strconv.Itoa(size)
	case "m":
		for n := range 900 {
			e.Headers[strconv.Itoa(n)] = "many"
		}
	}
}
