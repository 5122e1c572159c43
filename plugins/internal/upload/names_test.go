package upload

import (
	"net/url"
	"testing"

	"pgregory.net/rapid"
)

func TestAnEscapedNameIsTheSameInAPathAndInAQuery(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := "/x" + string(rapid.SliceOf(rapid.Byte()).Draw(t, "name"))
		parsed, err := url.Parse("http://a.test" + Escape(name) + "?to=" + Escape(name))
		if err != nil || parsed.Path != name || parsed.Query().Get("to") != name {
			t.Fatalf("%q became %v (%v)", name, parsed, err)
		}
	})
}

func TestExtension(t *testing.T) {
	for template, want := range map[string]string{
		"a.log": ".log", "{a}.json.gz": ".json.gz", "a.zst": ".zst", "a.b.avro": ".avro", "a": "", "a.": "", "a.d/b": "", "a.%H": "", "a.{b}.gz": ".gz",
	} {
		if got := Extension(template); got != want {
			t.Errorf("%q has the extension %q, want %q", template, got, want)
		}
	}
}
