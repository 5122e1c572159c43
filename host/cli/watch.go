package cli

import (
	"os"
	"slices"
	"time"
)

// watchInterval is also how long a file must stay unchanged, so that a half-written one is seldom read.
const watchInterval = 250 * time.Millisecond

// watcher polls, as change notices do not follow the links by which Kubernetes and editors swap files.
type watcher struct {
	paths  []string
	loaded []os.FileInfo // as they were at the last load
	last   []os.FileInfo
}

// follow adds to the files that are watched. A file that is new to it counts as loaded, unless it
// has changed since the load began.
func (w *watcher) follow(paths []string, began time.Time) {
	known := map[string]bool{}
	for _, path := range w.paths {
		known[path] = true
	}
	for _, path := range paths {
		if !known[path] {
			info := stat(path)
			known[path], w.paths, w.loaded, w.last = true, append(w.paths, path), append(w.loaded, info), append(w.last, info)
			if info != nil && info.ModTime().After(began) {
				w.loaded[len(w.loaded)-1] = nil
			}
		}
	}
}

func stat(path string) os.FileInfo {
	info, _ := os.Stat(path) // nil for a missing file, which is a state like any other
	return info
}

func unchanged(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// due reports whether some file has changed since the last load, and none since the last look.
func (w *watcher) due() bool {
	now := make([]os.FileInfo, len(w.paths))
	for i, path := range w.paths {
		now[i] = stat(path)
	}
	settled := slices.EqualFunc(now, w.last, unchanged)
	if w.last = now; !settled || slices.EqualFunc(now, w.loaded, unchanged) {
		return false
	}
	w.loaded = slices.Clone(now)
	return true
}
