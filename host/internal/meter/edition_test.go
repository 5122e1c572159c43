package meter

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestEditionCoversEveryFileOfThePass(t *testing.T) {
	files, err := filepath.Glob("*.go")
	if err != nil || len(files) == 0 {
		t.Fatal(files, err)
	}
	for _, name := range files {
		if _, err := sources.ReadFile(name); err != nil && !strings.HasSuffix(name, "_test.go") {
			t.Errorf("add %s to the list in edition.go", name)
		}
	}
}
