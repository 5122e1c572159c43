//go:build !linux

package disk

import (
	"errors"
	"os"
)

// syncData is F_FULLFSYNC on macOS.
func syncData(f *os.File) error { return errors.Unwrap(f.Sync()) }

func allocate(*os.File, int64, int64) error { return errors.ErrUnsupported }
