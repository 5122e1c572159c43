package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Others may not read logs unless the operator lets them into the folder's group.
const (
	fileMode   = 0o640
	folderMode = 0o750
)

// place is a path that had no links when it was resolved.
type place struct {
	root   string
	name   string
	linked bool // the guest's name led here through a link
}

func (p place) path() string { return filepath.Join(p.root, p.name) }
func (p place) base() string { return filepath.Base(p.name) }

func (p place) parent() place { return place{p.root, filepath.Dir(p.name), p.linked} }

func (p place) child(name string) place { return place{p.root, filepath.Join(p.name, name), p.linked} }

// directory is an open folder. Its methods follow no link.
type directory struct{ *os.File }

// openDirectory opens the folder at p. With create, it makes what is missing below the root, durably.
func (p place) openDirectory(create bool) (directory, error) {
	root, err := os.OpenRoot(p.root + "/.") // the dot fails at once where the root is a pipe
	if err != nil {
		return directory{}, err
	}
	for part := range strings.SplitSeq(p.name, "/") {
		if part == "." {
			break
		}
		next, err := descend(root, part, create)
		root.Close()
		if root = next; err != nil {
			return directory{}, err
		}
	}
	defer root.Close()
	file, err := root.Open(".")
	return directory{file}, err
}

var errReplaced = errors.New("a folder on the way was replaced meanwhile")

// descend makes sure that it followed no link, which os.Root would do within the root.
func descend(root *os.Root, name string, create bool) (*os.Root, error) {
	seen, err := root.Lstat(name)
	if create && errors.Is(err, fs.ErrNotExist) {
		if err = makeFolder(root, name); err == nil {
			seen, err = root.Lstat(name)
		}
	}
	if err != nil {
		return nil, err
	}
	if !seen.IsDir() {
		return nil, unix.ENOTDIR
	}
	next, err := root.OpenRoot(name + "/.")
	if err != nil {
		return nil, err
	}
	if opened, err := next.Stat("."); err != nil || !os.SameFile(seen, opened) {
		next.Close()
		return nil, errReplaced
	}
	return next, nil
}

func makeFolder(root *os.Root, name string) error {
	if err := root.Mkdir(name, folderMode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	parent, err := root.Open(".")
	if err != nil {
		return err
	}
	defer parent.Close()
	return directory{parent}.sync()
}

// makeRoot makes a grant's own folder and those above it.
func makeRoot(path string) error {
	if _, err := os.Stat(path + "/."); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeRoot(filepath.Dir(path)); err != nil {
		return err
	}
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer parent.Close()
	return makeFolder(parent, filepath.Base(path))
}

func (d directory) fd() int { return int(d.Fd()) }

// sync passes over file systems that cannot sync a folder.
func (d directory) sync() error {
	if err := d.Sync(); !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func (d directory) stat(name string, st *unix.Stat_t) error {
	return retry(func() error { return unix.Fstatat(d.fd(), name, st, unix.AT_SYMLINK_NOFOLLOW) })
}

// open never blocks on a pipe. That makes it fail while someone holds a lease, as hasWriter does for a moment.
func (d directory) open(name string, flags int) (*os.File, error) {
	for pause := time.Millisecond; ; pause *= 2 {
		var fd int
		err := retry(func() (err error) {
			fd, err = unix.Openat(d.fd(), name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, fileMode)
			return err
		})
		if err == nil {
			return os.NewFile(uintptr(fd), name), nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) || pause > time.Second {
			return nil, err
		}
		time.Sleep(pause)
	}
}

func (d directory) rename(from string, into directory, to string, replace bool) error {
	if !replace {
		err := renameExclusive(d.fd(), from, into.fd(), to)
		if !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
		if into.stat(to, new(unix.Stat_t)) == nil { // NFS and the like can do no better than look first
			return unix.EEXIST
		}
	}
	return unix.Renameat(d.fd(), from, into.fd(), to)
}

func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
