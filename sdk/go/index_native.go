//go:build !wasm

package sdk

import "bytes"

// IndexByte is bytes.IndexByte, but several times as fast on long text in a plugin.
func IndexByte(p []byte, c byte) int { return bytes.IndexByte(p, c) }
