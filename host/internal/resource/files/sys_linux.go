package files

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const errNoAttribute = unix.ENODATA

func renameExclusive(fromDir int, from string, toDir int, to string) error {
	return unix.Renameat2(fromDir, from, toDir, to, unix.RENAME_NOREPLACE)
}

func syncData(file *os.File) error {
	return retry(func() error { return unix.Fdatasync(int(file.Fd())) })
}

// hasWriter asks for a read lease, which Linux refuses while the file is open for writing.
// Only the file's owner, or a process with CAP_LEASE, may ask.
func hasWriter(file *os.File) (open, known bool) {
	var disk unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &disk) != nil {
		return false, false
	}
	switch uint32(disk.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC: // these refuse for reasons of their own
		return false, false
	}
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
		return false, err == nil
	}
	refused := errors.Is(err, unix.EAGAIN)
	return refused, refused
}

// created returns a file's birth time in Unix nanoseconds, or 0 where the file system keeps none.
func created(fd int) int64 {
	var st unix.Statx_t
	if unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &st) != nil || st.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return st.Btime.Sec*1e9 + int64(st.Btime.Nsec)
}
