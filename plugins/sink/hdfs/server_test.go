package hdfs

import (
	"encoding/json"
	"testing"
	"unicode/utf8"
)

func FuzzAnExceptionIsReadAsItWasWritten(f *testing.F) {
	for _, seed := range []string{"", "FileNotFoundException", "a\"\n\\é", `{"RemoteException":{"exception":`, `{"RemoteException":[1]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := member([]byte(text), "RemoteException", "exception"); len(got) > 3*len(text) {
			t.Fatalf("found %q in %q", got, text)
		}
		document, err := json.Marshal(map[string]any{"A": []string{text}, "RemoteException": map[string]string{"a": "exception", "exception": text}})
		if got := member(document, "RemoteException", "exception"); err != nil || utf8.ValidString(text) && got != text {
			t.Fatalf("found %q in %s (%v)", got, document, err)
		}
	})
}
