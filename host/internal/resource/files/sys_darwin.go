package files

import (
	"os"

	"golang.org/x/sys/unix"
)

const errNoAttribute = unix.ENOATTR

func renameExclusive(fromDir int, from string, toDir int, to string) error {
	return unix.RenameatxNp(fromDir, from, toDir, to, unix.RENAME_EXCL)
}

func syncData(file *os.File) error { return file.Sync() }

func hasWriter(*os.File) (open, known bool) { return false, false }

// created returns 0: this system moves a birth time back when the modification time is set, so it names no file.
func created(int) int64 { return 0 }
