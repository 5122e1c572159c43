package files

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// checkEntry lets only files and links be moved or deleted: a folder may hold what was not granted.
func (g *grant) checkEntry(dir directory, name string, at place) error {
	var st unix.Stat_t
	if err := dir.stat(at.base(), &st); err != nil || fileType(&st) == unix.S_IFLNK {
		return err
	}
	return g.checkRegular(name, &st)
}

func (g *grant) openEntry(name string) (directory, place, error) {
	at, err := g.resolveEntry(name)
	if err != nil {
		return directory{}, at, err
	}
	if g.isStream(name) {
		return directory{}, at, g.irregular(name)
	}
	dir, err := at.parent().openDirectory(false)
	if err != nil {
		return dir, at, err
	}
	if err = g.checkEntry(dir, name, at); err != nil {
		dir.Close()
	}
	return dir, at, err
}

func (g *grant) remove(name string, unsynced bool) error {
	dir, at, err := g.openEntry(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := unix.Unlinkat(dir.fd(), at.base(), 0); err != nil || unsynced {
		return err
	}
	return dir.sync()
}

// syncFolder syncs the folder where name is or was.
func (g *grant) syncFolder(name string) error {
	at, err := g.resolveEntry(name)
	if err != nil {
		return err
	}
	dir, err := at.parent().openDirectory(false)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.sync()
}

func (g *grant) rename(name, newName string, replace, unsynced bool) error {
	to, err := g.resolveEntry(newName)
	if err != nil {
		return err
	}
	dir, from, err := g.openEntry(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	into, err := g.openParent(newName, to, true)
	if err != nil {
		return err
	}
	defer into.Close()
	if replace {
		if g.isStream(newName) {
			return g.irregular(newName)
		}
		if err := g.checkEntry(into, newName, to); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := dir.rename(from.base(), into, to.base(), replace); err != nil || unsynced {
		return g.failure("rename "+g.shown(name)+" to", newName, err)
	}
	if err := into.sync(); err != nil || from.parent().name == to.parent().name {
		return err
	}
	return dir.sync()
}
