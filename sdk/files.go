// Package sdk holds the source of every SDK. To write a plugin in Go, import the package in the folder go.
package sdk

import (
	"embed"
	"io/fs"
)

//go:embed go c/flumewasm.h rust/Cargo.toml rust/src zig/*.zig assemblyscript/*.ts assemblyscript/imports
var files embed.FS

// Files returns a folder for each language, which a new plugin gets a copy of.
func Files() fs.FS { return files }
