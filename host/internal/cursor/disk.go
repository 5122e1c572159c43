package cursor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// acquire keeps a second agent from using the same cursor.
func (f *File) acquire() error {
	if f.lock != nil {
		return nil
	}
	if err := makeDir(filepath.Dir(f.path)); err != nil {
		return err
	}
	lock, err := os.OpenFile(f.path+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return errors.Join(fmt.Errorf("another agent is using the cursor file %s (%w)", f.path, err), lock.Close())
	}
	f.lock = lock
	return nil
}

func (f *File) replace(content []byte) error {
	if err := f.acquire(); err != nil {
		return err
	}
	next, err := os.OpenFile(f.path+".next", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = next.Write(content)
	if err := errors.Join(err, next.Sync(), next.Close()); err != nil {
		return err
	}
	if err := os.Rename(next.Name(), f.path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(f.path))
}

// makeDir syncs the parent of each folder that it makes.
func makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(filepath.Dir(dir))
}

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Names returns the cursor files in a folder, which need not exist.
func Names(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // Open reports a folder that cannot be used
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".lock"); ok && strings.Contains(name, ".") {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Size() > int64(headerSize) {
				names = append(names, name)
			}
		}
	}
	return names
}
