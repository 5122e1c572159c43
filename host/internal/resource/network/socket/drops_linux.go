package socket

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// kernelDrops returns how many datagrams found the socket's receive buffer full, or 0 when the kernel will not say.
func kernelDrops(socket syscall.Conn) int64 {
	var info [unix.SK_MEMINFO_VARS]uint32
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			size := uint32(unsafe.Sizeof(info))
			_, _, _ = unix.Syscall6(unix.SYS_GETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_MEMINFO,
				uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
		})
	}
	return int64(info[unix.SK_MEMINFO_DROPS])
}
