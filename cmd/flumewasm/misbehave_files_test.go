package main_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/internal/agenttest"
)

func TestMisbehavingWithFiles(t *testing.T) {
	t.Parallel()
	m := newMisbehaviour(t)
	for file, writable := range map[string]bool{"writer": true, "reader": false} {
		m.Write(file+".wasm", misbehavingModule(t, "trespasser", abi.Source,
			fmt.Sprintf(`{"name":"open","type":"string","shape":"map"},{"name":"dir","type":"directory","writable":%v}`, writable)))
		m.configure("plugin %[1]q {\n path = \"%[1]s.wasm\"\n allow = [\"directory\"]\n}", file)
	}
	m.configure(`channel "file" "disk" { minimum_required_space = "1MiB" }`)
	m.Write("private/file", "private\n")
	m.Write("granted/file", "granted\n")
	for link, target := range map[string]string{"granted/link": "../private/file", "granted/folder": m.Path("private")} {
		if err := os.Symlink(target, m.Path(link)); err != nil {
			t.Fatal(err)
		}
	}
	const own = "agent's own"
	attempts := map[string]struct{ plugin, dir, name, mode, cause string }{
		"dots":        {"writer", "granted", "../private/file", "append", "not a plain name below the granted folder"},
		"absolute":    {"writer", "granted", m.Path("private/file"), "append", "not a plain name below the granted folder"},
		"link":        {"writer", "granted", "link", "append", "a link takes it to"},
		"linked_dir":  {"writer", "granted", "folder/new", "create", "a link takes it to"},
		"read_link":   {"reader", "granted", "link", "read", "a link takes it to"},
		"append":      {"reader", "granted", "file", "append", "granted for reading only"},
		"create":      {"reader", "granted", "new", "create", "granted for reading only"},
		"write":       {"writer", "granted", "file", "read", "open for reading only"},
		"config":      {"writer", ".", "agent.hcl", "append", own},
		"read_config": {"reader", ".", "agent.hcl", "read", own},
		"module":      {"writer", ".", "writer.wasm", "append", own},
		"channel":     {"writer", ".", "data/channels/disk/data/new", "create", own},
		"permitted":   {"writer", "granted", "permitted", "create", ""},
	}
	for name, a := range attempts {
		m.configure(`source %q %q {
  channels = [channel.disk]
  dir      = %q
  open     = { name = %q, mode = %q }
  backoff  = "5s"
}`, a.plugin, "try_"+name, a.dir, a.name, a.mode)
	}
	before := map[string]string{"private/new": "", "granted/new": "", "data/channels/disk/data/new": ""}
	for _, name := range []string{"private/file", "granted/file", "agent.hcl", "writer.wasm"} {
		before[name] = m.Read(name)
	}
	m.agent = m.Start()
	for name, a := range attempts {
		if a.cause != "" {
			m.expect("source.try_"+name, a.cause)
		}
	}
	// The same module does write where it may.
	agenttest.SameLines(t, m.WaitLines("granted/permitted", 1), []string{"intruder"})
	m.finish()
	for name, content := range before {
		if m.Read(name) != content || content == "" && len(m.Glob(name)) > 0 {
			t.Errorf("%s was written", name)
		}
	}
}

func TestMisbehavingWithoutAllow(t *testing.T) {
	t.Parallel()
	f := agenttest.New(t, `plugin "writer" { path = "writer.wasm" }
channel "memory" "c" {}
source "writer" "w" {
  channels = [channel.c]
  dir      = "granted"
}`)
	f.Mkdir("granted")
	f.Write("writer.wasm", misbehavingModule(t, "trespasser", abi.Source, `{"name":"dir","type":"directory","writable":true}`))
	f.Run("run").Fails("Resource not allowed", `"directory"`)
}
