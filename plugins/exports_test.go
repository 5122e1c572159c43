package plugins

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"
)

// A built-in's package can be imported, so any name that it exported could never change.
func TestBuiltInsExportNothing(t *testing.T) {
	for _, kind := range []string{"source", "interceptor", "selector", "sink"} {
		paths, _ := filepath.Glob(kind + "/*/*.go")
		if len(paths) == 0 {
			t.Errorf("found no %s", kind)
		}
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			ast.FileExports(file)
			for _, declaration := range file.Decls {
				if f, ok := declaration.(*ast.FuncDecl); !ok || f.Recv == nil {
					t.Errorf("%s exports a name", path)
				}
			}
		}
	}
}
