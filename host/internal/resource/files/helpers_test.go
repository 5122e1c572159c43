package files_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/resource"
	"github.com/flumewasm/flumewasm/host/internal/resource/files"
)

// site is an agent's folder.
type site struct {
	*testing.T
	env    *resource.Environment
	kinds  []resource.Kind
	logger *zap.Logger
	logs   *observer.ObservedLogs
}

// newSite makes each entry: "name", a file that holds its own name, or "name -> target", a link.
func newSite(t *testing.T, entries ...string) *site {
	t.Parallel()
	core, logs := observer.New(zap.WarnLevel)
	s := &site{T: t, env: &resource.Environment{Dir: t.TempDir()}, logger: zap.New(core), logs: logs}
	s.kinds = files.Kinds(s.env)
	s.make(entries...)
	return s
}

func (s *site) make(entries ...string) {
	s.Helper()
	for _, entry := range entries {
		name, target, link := strings.Cut(entry, " -> ")
		s.must(os.MkdirAll(filepath.Dir(s.env.Path(name)), 0o755))
		if link {
			s.must(os.Symlink(strings.Replace(target, "$", s.env.Dir, 1), s.env.Path(name)))
		} else {
			s.must(os.WriteFile(s.env.Path(name), []byte(name), 0o644))
		}
	}
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) expect(what string, err error, want abi.Status) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Errorf("%s: got %v, want the status %q", what, err, want)
	}
}

// snapshot returns the content of every file, and the type of everything else.
func (s *site) snapshot() map[string]string {
	all := map[string]string{}
	s.must(fs.WalkDir(os.DirFS(s.env.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil {
			all[name] = entry.Type().String()
		}
		if err == nil && entry.Type().IsRegular() {
			all[name] = s.content(name)
		}
		return err
	}))
	return all
}

func (s *site) content(name string) string {
	s.Helper()
	content, err := os.ReadFile(s.env.Path(name))
	s.must(err)
	return string(content)
}

func pairs(keysAndValues ...string) (p abi.Pairs) {
	for pair := range slices.Chunk(keysAndValues, 2) {
		p = p.AddString(pair[0], pair[1])
	}
	return p
}

const readOnly, writable = false, true

func (s *site) request(kind abi.Type, value string, write bool, settings ...string) (resource.Grant, error) {
	i := slices.IndexFunc(s.kinds, func(k resource.Kind) bool { return k.Type == kind })
	return s.kinds[i].New(resource.Request{
		Option: &abi.Option{Type: kind, Writable: write}, Value: value, Settings: pairs(settings...), Owner: "sink " + value, Logger: s.logger,
	})
}

// handle is a grant's or a file's, as a guest has it.
type handle struct {
	resource.Resource
	site  *site
	grant resource.Grant
	woke  chan struct{}
}

func (s *site) grant(kind abi.Type, value string, write bool, settings ...string) handle {
	s.Helper()
	grant, err := s.request(kind, value, write, settings...)
	s.must(err)
	woke := make(chan struct{}, 1)
	h := handle{grant.Attach(func() {
		select {
		case woke <- struct{}{}:
		default:
		}
	}), s, grant, woke}
	s.Cleanup(func() { s.must(errors.Join(h.Close(), grant.Close())) })
	return h
}

func (h handle) control(op string, args ...string) (abi.Pairs, error) {
	return h.Resource.(resource.Controller).Control(context.Background(), op, pairs(args...))
}

func (h handle) try(op string, args ...string) error {
	_, err := h.control(op, args...)
	return err
}

func (h handle) ask(op string, args ...string) abi.Pairs {
	h.site.Helper()
	result, err := h.control(op, args...)
	h.site.must(err)
	return result
}

func (h handle) open(name, mode string) (handle, error) {
	file, err := h.Resource.(resource.Opener).Open(context.Background(), pairs("name", name, "mode", mode))
	return handle{Resource: file, site: h.site}, err
}

func (h handle) mustOpen(name, mode string) handle {
	h.site.Helper()
	file, err := h.open(name, mode)
	h.site.must(err)
	h.site.Cleanup(func() { file.Close() })
	return file
}

func (h handle) write(text string) error {
	return h.Resource.(resource.Writer).Write(context.Background(), []byte(text))
}

func (h handle) readAt(offset int64) (string, error) {
	buffer := make([]byte, 100)
	n, err := h.Resource.(resource.Reader).Read(context.Background(), buffer, offset)
	return string(buffer[:n]), err
}

func (h handle) read(name string) (string, error) {
	file, err := h.open(name, "read")
	if err != nil {
		return "", err
	}
	defer file.Close()
	return file.readAt(0)
}

func (h handle) reads(name, want string) {
	h.site.Helper()
	if got, err := h.read(name); got != want || err != nil {
		h.site.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

// lists compares the sorted names, joined by spaces.
func (h handle) lists(want string, scope ...string) {
	h.site.Helper()
	var names []string
	for name := range h.ask("list", scope...).All() {
		names = append(names, string(name))
	}
	if slices.Sort(names); strings.Join(names, " ") != want {
		h.site.Errorf("the list with %q is %q, want %q", scope, names, want)
	}
}

// hides checks every way to read name.
func (h handle) hides(name string) {
	h.site.Helper()
	_, err := h.read(name)
	h.site.expect("reading "+name, err, abi.Denied)
	h.site.expect("stat of "+name, h.try("stat", "name", name), abi.Denied)
	h.site.expect("writers of "+name, h.try("writers", "name", name), abi.Denied)
}

// keepsContent checks every way to write into name.
func (h handle) keepsContent(name string) {
	h.site.Helper()
	for _, mode := range []string{"append", "create"} {
		_, err := h.open(name, mode)
		h.site.expect(mode+" of "+name, err, abi.Denied)
	}
}

// keepsEntry checks every way to move, replace or delete name. other is a file of the grant.
func (h handle) keepsEntry(name, other string) {
	h.site.Helper()
	h.site.expect("removing "+name, h.try("remove", "name", name), abi.Denied)
	h.site.expect("renaming "+name, h.try("rename", "name", name, "to", other, "replace", "true"), abi.Denied)
	h.site.expect("replacing "+name, h.try("rename", "name", other, "to", name, "replace", "true"), abi.Denied)
}
