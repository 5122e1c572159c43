package files_test

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/resource"
)

func TestAFileIsAppendedToReadAndCut(t *testing.T) {
	s := newSite(t)
	out := s.grant(abi.TypePath, "out/new/{a}/{b}.log", writable)
	file := out.mustOpen("x/y.log", "append")
	s.must(errors.Join(file.write("hello, world"), file.try("truncate", "size", "5"), file.write("!"), file.try("sync")))
	out.reads("x/y.log", "hello!")
	if _, err := file.readAt(6); !errors.Is(err, io.EOF) {
		t.Errorf("at the end: %v", err)
	}
	_, err := file.readAt(-1)
	s.expect("a read with no offset", err, abi.Invalid)
	for _, size := range []string{"7", "-1", ""} {
		s.expect("cutting to "+size, file.try("truncate", "size", size), abi.Invalid)
	}
	_, err = out.open("x/y.log", "create")
	s.expect("creating it again", err, abi.Exists)
	s.expect("a missing file", out.try("stat", "name", "x/z.log"), abi.NotFound)
	s.expect("an unknown operation", out.try("chmod"), abi.Invalid)
}

func TestTheStatRecord(t *testing.T) {
	s := newSite(t, "in/a", "in/link -> a")
	var st unix.Stat_t
	s.must(unix.Stat(s.env.Path("in/a"), &st))
	var want []byte
	for _, field := range []uint64{st.Ino, 4, uint64(st.Mtim.Nano()), 1 | 1<<32} {
		want = binary.LittleEndian.AppendUint64(want, field)
	}
	if got := s.grant(abi.TypeDirectory, "in", readOnly).ask("stat", "name", "link").Text("stat"); got[8:] != string(want) {
		t.Errorf("after the device comes %x, want %x", got[8:], want)
	}
}

func TestRenameOverwritesOnlyWhenAsked(t *testing.T) {
	s := newSite(t, "in/a", "in/b", "in/sub/c")
	in := s.grant(abi.TypeDirectory, "in", writable)
	s.expect("onto a file", in.try("rename", "name", "a", "to", "b"), abi.Exists)
	s.expect("a folder", in.try("rename", "name", "sub", "to", "other"), abi.Invalid)
	in.reads("b", "in/b")
	in.ask("rename", "name", "a", "to", "b", "replace", "true")
	in.ask("rename", "name", "b", "to", "done/b")
	in.reads("done/b", "in/a")
	in.lists("done/b sub/c")
}

func TestListScopes(t *testing.T) {
	s := newSite(t, "in/a", "in/.b", "in/sub/c", "in/.git/d")
	in := s.grant(abi.TypeDirectory, "in", readOnly)
	in.lists(".b .git/d a sub/c")
	in.lists(".b a", "shallow", "true")
	in.lists("a sub/c", "skip_hidden", "true")
	in.lists("sub/c", "under", "sub")
	s.must(os.RemoveAll(s.env.Path("in")))
	in.lists("")
	s.make("in/again")
	in.lists("again")
}

func TestAPipeIsRefusedWithoutBlocking(t *testing.T) {
	s := newSite(t, "in/a")
	s.must(unix.Mkfifo(s.env.Path("in/pipe"), 0o600))
	in := s.grant(abi.TypeDirectory, "in", writable)
	for _, mode := range []string{"read", "append"} {
		_, err := in.open("pipe", mode)
		s.expect(mode, err, abi.Invalid)
	}
	in.lists("a")
}

func TestADeviceIsWrittenOnlyByItsExactPath(t *testing.T) {
	s := newSite(t)
	null := s.grant(abi.TypePath, os.DevNull, writable).mustOpen("null", "append")
	s.must(errors.Join(null.write("x"), null.try("sync")))
	_, err := s.grant(abi.TypePath, "/dev/{name}", writable).open("null", "append")
	s.expect("a device that a header names", err, abi.Invalid)
}

func TestWatchReportsWritesAndNewFiles(t *testing.T) {
	s := newSite(t, "in/a.log", "in/b.txt", "pods/0.log", "in/pod.log -> ../pods/0.log")
	in := s.grant(abi.TypeGlob, "in/*.log", readOnly, "symlink_roots", "pods")
	in.ask("watch")
	for _, step := range []struct{ file, key, want string }{{"in/a.log", "name", "a.log"}, {"pods/0.log", "name", "pod.log"}, {"in/new.log", "relist", "true"}} {
		s.make("in/b.txt", step.file)
		for seen := false; !seen; {
			select {
			case <-in.woke:
			case <-time.After(time.Minute):
				t.Fatalf("no word of %s", step.file)
			}
			if !in.Resource.(resource.Waitable).Ready() {
				t.Fatal("the handle woke its guest, and is not ready")
			}
			for key, value := range in.ask("changes").All() {
				if seen = seen || string(key) == step.key && string(value) == step.want; string(value) == "b.txt" {
					t.Error("a file outside the grant was reported")
				}
			}
		}
	}
}

func TestSignsOfOtherWriters(t *testing.T) {
	s := newSite(t, "probe")
	out := s.grant(abi.TypePath, "out/a.log", writable)
	is := func(flag string, want bool) {
		t.Helper()
		if got := out.ask("writers", "name", "a.log").Bool(flag); got != want {
			t.Errorf("%s is %v", flag, got)
		}
	}
	file := out.mustOpen("a.log", "append")
	s.must(errors.Join(file.try("track"), file.write("ours")))
	is("open", runtime.GOOS == "linux")
	s.must(file.Close())
	is("open", false)
	is("extended", false)
	is("shared", false)

	other := s.grant(abi.TypePath, "out/{name}.log", writable)
	s.must(other.mustOpen("a.log", "append").write("theirs"))
	is("extended", unix.Setxattr(s.env.Path("probe"), "user.probe", []byte("1"), 0) == nil)
	is("shared", true)
	s.must(other.grant.Close())
	is("shared", false)
}

func TestMistakesAreNamed(t *testing.T) {
	s := newSite(t, "file", "folder/a")
	defer s.unchanged()()
	for _, c := range []struct {
		kind        abi.Type
		value, want string
	}{
		{abi.TypeDirectory, "", "the path is empty"},
		{abi.TypeDirectory, "missing", "does not exist: create it"},
		{abi.TypeDirectory, "file", "is a file, where a folder is needed"},
		{abi.TypeGlob, "folder/[a", "is not a glob"},
		{abi.TypeGlob, "folder/", `write "folder/*"`},
		{abi.TypeGlob, "folder/*/../a", "has .. after a wildcard"},
		{abi.TypePath, "folder", "is a folder: add a file name"},
		{abi.TypePath, "file/x/a.log", "is a file, where a folder is needed"},
		{abi.TypePath, "out/{a}/../b", `has ".."`},
	} {
		grant, err := s.request(c.kind, c.value, writable)
		if err == nil {
			err = grant.Check()
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %q gives %v, want %q", c.kind, c.value, err, c.want)
		}
	}
	s.must(s.grant(abi.TypePath, "not/yet/a.log", writable).grant.Check())
}
