package sdk

// IndexByte is bytes.IndexByte, but several times as fast on long text in a plugin.
//
//go:noescape
func IndexByte(p []byte, c byte) int
