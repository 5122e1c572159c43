package files_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/flumewasm/flumewasm/abi"
)

// unchanged returns a check that nothing in the site has changed since.
func (s *site) unchanged() func() {
	before := s.snapshot()
	return func() {
		s.Helper()
		if diff := cmp.Diff(before, s.snapshot()); diff != "" {
			s.Errorf("files changed:\n%s", diff)
		}
	}
}

func TestNamesStayBelowTheGrant(t *testing.T) {
	s := newSite(t, "in/a", "in/sub/b", "secret", "inner/c")
	defer s.unchanged()()
	in := s.grant(abi.TypeDirectory, "in", writable)
	for _, name := range []string{"../secret", "sub/../../secret", "../inner/c", "../in/a", "sub/../a", "..", ".", "./a", "sub//b", "a/", "a\x00", s.env.Path("secret"), s.env.Path("in/a")} {
		in.hides(name)
		in.keepsContent(name)
		in.keepsEntry(name, "a")
		s.expect("listing "+name, in.try("list", "under", name), abi.Denied)
	}
	in.reads("sub/b", "in/sub/b")
}

func TestLinksThatLeaveAreRefusedAndLoggedOnce(t *testing.T) {
	s := newSite(t, "in/a", "out/secret", "in/relative -> ../out/secret", "in/absolute -> $/out/secret",
		"in/chain -> relative", "in/dangling -> ../out/new", "in/folder -> ../out", "in/inside -> a")
	defer s.unchanged()()
	in := s.grant(abi.TypeDirectory, "in", writable)
	for _, name := range []string{"relative", "absolute", "chain", "dangling", "folder/secret", "folder/new/deep"} {
		in.hides(name)
		in.keepsContent(name)
	}
	in.keepsEntry("folder/secret", "a")
	s.expect("listing through a link", in.try("list", "under", "folder"), abi.Denied)
	in.reads("inside", "in/a")
	in.lists("a inside")
	if n := s.logs.FilterMessageSnippet("in/absolute is refused").FilterMessageSnippet("symlink_roots").Len(); n != 1 {
		t.Errorf("the refusal was logged %d times", n)
	}
}

func TestRemovingALinkLeavesItsTarget(t *testing.T) {
	s := newSite(t, "in/a", "secret")
	defer s.unchanged()()
	s.make("in/link -> ../secret")
	in := s.grant(abi.TypeDirectory, "in", writable)
	in.ask("rename", "name", "link", "to", "moved")
	in.ask("remove", "name", "moved")
}

func TestLinkLoopsEnd(t *testing.T) {
	s := newSite(t, "in/a", "in/self -> self", "in/sub/up -> ..", "in/x -> y", "in/y -> x")
	in := s.grant(abi.TypeDirectory, "in", readOnly)
	in.lists("a")
	_, err := in.read("x")
	s.expect("a loop", err, abi.Failed)
}

func TestSymlinkRootsAreForReading(t *testing.T) {
	s := newSite(t, "containers/own", "pods/x/0.log", "pods-private/secret", "pods/x/onward -> ../../pods-private/secret",
		"containers/x.log -> ../pods/x/0.log", "containers/x -> ../pods/x",
		"containers/sibling.log -> ../pods-private/secret", "containers/onward.log -> ../pods/x/onward")
	defer s.unchanged()()
	in := s.grant(abi.TypeDirectory, "containers", writable, "symlink_roots", "pods")
	in.reads("x.log", "pods/x/0.log")
	in.lists("own x.log x/0.log")
	in.keepsContent("x.log")
	in.keepsEntry("x/0.log", "own")
	for _, name := range []string{"sibling.log", "onward.log", "x/onward", "../pods/x/0.log"} {
		in.hides(name)
	}
}

func TestTheGrantsOwnFolderMayBeALink(t *testing.T) {
	s := newSite(t, "disk/a", "in -> disk")
	s.must(s.grant(abi.TypeDirectory, "in", writable).mustOpen("a", "append").write("!"))
	if got := s.content("disk/a"); got != "disk/a!" {
		t.Errorf("the file holds %q", got)
	}
}

func TestReadOnlyGrantsChangeNothing(t *testing.T) {
	s := newSite(t, "in/a.log", "in/b.log")
	defer s.unchanged()()
	for kind, value := range map[abi.Type]string{abi.TypeDirectory: "in", abi.TypeGlob: "in/*.log", abi.TypePath: "in/{name}.log"} {
		in := s.grant(kind, value, readOnly)
		in.reads("a.log", "in/a.log")
		in.keepsContent("a.log")
		in.keepsContent("new.log")
		in.keepsEntry("a.log", "b.log")
		s.expect("writable", in.try("writable"), abi.Denied)
		file := in.mustOpen("a.log", "read")
		s.expect("write", file.write("x"), abi.Denied)
		for _, op := range []string{"truncate", "track", "sync"} {
			s.expect(op, file.try(op, "size", "0"), abi.Denied)
		}
	}
}

func TestAGlobCoversOnlyItsMatches(t *testing.T) {
	s := newSite(t, "logs/a.log", "logs/x/y/b.log", "logs/key.pem", "logs/key.log -> key.pem")
	defer s.unchanged()()
	s.grant(abi.TypeGlob, "logs/*.log", readOnly).lists("a.log")
	logs := s.grant(abi.TypeGlob, "logs/**/*.log", writable)
	logs.lists("a.log x/y/b.log")
	logs.hides("key.pem")
	logs.hides("key.log")
	logs.keepsEntry("key.pem", "a.log")
}

func TestATemplateCoversWhatItRendersAndRolledNames(t *testing.T) {
	s := newSite(t)
	out := s.grant(abi.TypePath, "out/%Y/{status}.log.gz", writable, "in_use_prefix", "_", "in_use_suffix", ".tmp")
	for _, name := range []string{"2026/200.log.gz", "2026/200-1767225600000.log.gz", "2026/_200-1767225600000.log.gz.tmp"} {
		out.mustOpen(name, "create")
	}
	for _, name := range []string{"200.log.gz", "year/200.log.gz", "2026/.ssh.log.gz", "2026/a/b.log.gz", "2026/200.sh", "2026/200.log.gz.tmp"} {
		out.keepsContent(name)
	}
	exact := s.grant(abi.TypePath, "app.log", writable, "in_use_suffix", ".tmp")
	exact.mustOpen("app.log", "create")
	exact.keepsContent("app-1.log")
	exact.keepsContent("other.log")
}

func TestTheAgentsOwnFilesAreOutOfReach(t *testing.T) {
	s := newSite(t, "a", "agent.hcl", "data/channels/log-1", "real.key", "tls.key -> real.key", "alias -> agent.hcl", "into -> data")
	s.must(os.Link(s.env.Path("agent.hcl"), s.env.Path("hard")))
	for _, own := range []string{"agent.hcl", "data", "tls.key", "cache"} {
		s.env.Protect(own)
	}
	defer s.unchanged()()
	all := s.grant(abi.TypeDirectory, ".", writable, "symlink_roots", ".")
	for _, name := range []string{"agent.hcl", "hard", "real.key", "tls.key", "data/channels/log-1", "into/channels/log-1", "data/new", "cache", "cache/module"} {
		all.hides(name)
		all.keepsContent(name)
		all.keepsEntry(name, "a")
	}
	all.hides("alias")
	all.keepsContent("alias")
	all.lists("a")
	if err := s.grant(abi.TypeDirectory, "into/channels", readOnly).grant.Check(); err == nil || !strings.Contains(err.Error(), "the agent's own") {
		t.Errorf("a grant within the data folder gives %v", err)
	}
}

func TestOverlongNames(t *testing.T) {
	s := newSite(t, "in/a")
	in := s.grant(abi.TypeDirectory, "in", writable)
	in.mustOpen(strings.Repeat("x", 255), "create")
	for _, name := range []string{strings.Repeat("x", 256), strings.Repeat("x/", 65) + "x"} {
		_, err := in.open(name, "create")
		s.expect("an overlong name", err, abi.Invalid)
	}
}

func TestNoNameLeadsOutside(t *testing.T) {
	s := newSite(t, "in/a", "in/sub/a", "a", "out/a", "in/up -> ..", "in/sub/out -> ../../out", "in/here -> .", "out/in -> ../in")
	in := s.grant(abi.TypeDirectory, "in", readOnly)
	in.reads("up/in/here/a", "in/a")
	parts := rapid.SliceOfN(rapid.SampledFrom([]string{"in", "sub", "out", "up", "here", "..", ".", ""}), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		name := strings.Join(append(parts.Draw(t, "parts"), "a"), "/")
		if got, err := in.read(name); err == nil && !strings.HasPrefix(got, "in/") {
			t.Fatalf("%s read %s", name, got)
		}
	})
}
