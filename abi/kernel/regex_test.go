package kernel

import (
	"slices"
	"testing"
)

func TestRegexLayouts(t *testing.T) {
	const pattern = `(?P<digit>\d)(x)?`
	in := batchOf("a1 2x", "none") // the bodies start at 7
	if _, info, _ := Prepare("regex", spec("pattern", pattern)); string(info) != string(spec("group", "digit", "group", "")) {
		t.Errorf("info is %q", info)
	}
	if got := apply(t, prepare(t, "regex", "pattern", pattern, "mode", "test"), in); string(got) != "\x01\x00" {
		t.Errorf("test gives %q", got)
	}
	for mode, want := range map[string][]int{
		"first": {8, 1, 8, 1, -1, -1, -1, -1, -1, -1, -1, -1},
		"all":   {2, 8, 1, 8, 1, -1, -1, 10, 2, 10, 1, 11, 1, 0},
	} {
		if got := words(apply(t, prepare(t, "regex", "pattern", pattern, "mode", mode), in)); !slices.Equal(got, want) {
			t.Errorf("%s gives %v", mode, got)
		}
	}
}

func TestRegexOnAHeader(t *testing.T) {
	in := withHeaders(batchOf("lacks it", "has it"), "h", "old", "h", "new")
	value := int(in.Headers[1].Value.Offset)
	run := func(mode string) []byte {
		return apply(t, prepare(t, "regex", "pattern", ".*", "header", "h", "mode", mode), in)
	}
	if string(run("test")) != "\x00\x01" || !slices.Equal(words(run("first")), []int{-1, -1, value, 3}) || !slices.Equal(words(run("all")), []int{0, 1, value, 3}) {
		t.Errorf("test %v, first %v, all %v", run("test"), words(run("first")), words(run("all")))
	}
	in.AddCommon([]byte("h"), []byte("common"))
	if got := words(run("first")); !slices.Equal(got, []int{int(in.Common[0].Value.Offset), 6, value, 3}) {
		t.Errorf("with a common header: %v", got)
	}
}
