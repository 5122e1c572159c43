package sdk

import "unsafe"

func asString(p []byte) string { return unsafe.String(unsafe.SliceData(p), len(p)) }

// asBytes returns bytes that must not be changed.
func asBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func address(s string) uintptr { return uintptr(unsafe.Pointer(unsafe.StringData(s))) }
