package files

import (
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flumewasm/flumewasm/host/internal/resource"
)

// protected knows the agent's own files by path and, against hard links, by identity.
type protected struct {
	env *resource.Environment

	mu     sync.Mutex
	latest *protectedSet
}

type protectedSet struct {
	paths  map[string]string // from where it may be found to what it is called
	inodes map[identity]string
	count  int
	made   time.Time
}

// current resolves the list anew each second, since the links in it may change.
func (p *protected) current() *protectedSet {
	paths := p.env.Protected()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.latest != nil && p.latest.count == len(paths) && time.Since(p.latest.made) < time.Second {
		return p.latest
	}
	set := &protectedSet{paths: map[string]string{}, inodes: map[identity]string{}, count: len(paths), made: time.Now()}
	for _, path := range paths {
		target, _ := realPath(path)
		parent, _ := realPath(filepath.Dir(path))
		set.paths[pathKey(target)] = path
		set.paths[pathKey(filepath.Join(parent, filepath.Base(path)))] = path
		var st unix.Stat_t
		if unix.Stat(path, &st) == nil {
			set.inodes[identityOf(&st)] = path
		}
	}
	p.latest = set
	return set
}

// pathKey folds case where disks usually do.
func pathKey(path string) string {
	if runtime.GOOS == "darwin" {
		return strings.ToLower(path)
	}
	return path
}

// holding returns the protected file or folder that a resolved path is or lies in, or "".
func (p *protected) holding(path string) string {
	set := p.current()
	for path = pathKey(path); ; path = filepath.Dir(path) {
		if own, ok := set.paths[path]; ok || path == filepath.Dir(path) {
			return own
		}
	}
}

// is reports whether a file is a protected one under another name.
func (s *protectedSet) is(st *unix.Stat_t) bool {
	path, ok := s.inodes[identityOf(st)]
	var now unix.Stat_t // the inode may have gone to another file since
	return ok && unix.Stat(path, &now) == nil && identityOf(&now) == identityOf(st)
}
