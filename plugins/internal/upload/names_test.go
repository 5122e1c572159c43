package upload

import (
	"testing"
)

func TestExtension(t *testing.T) {
	for template, want := range map[string]string{
		"a.log": ".log", "{a}.json.gz": ".json.gz", "a.zst": ".zst", "a.b.avro": ".avro", "a": "", "a.": "", "a.d/b": "", "a.%H": "", "a.{b}.gz": ".gz",
	} {
		if got := Extension(template); got != want {
			t.Errorf("%q has the extension %q, want %q", template, got, want)
		}
	}
}
