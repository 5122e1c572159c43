//go:build !linux

package socket

import "syscall"

// kernelDrops returns 0: only Linux counts the drops of one socket.
func kernelDrops(syscall.Conn) int64 { return 0 }
