package main_test

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/internal/agenttest"
)

// Each search below also runs where the text must be, to show that it can find it.

func TestSecrecyBetweenTenants(t *testing.T) {
	t.Parallel()
	f := agenttest.New(t, `
agent { dead_letter = channel.dead }
plugin "dump" { path = "dump.wasm" }
source "stdin" "in" {
  channels      = [channel.dumps]
  tenant_header = "tenant"
  interceptor "regex_extractor" { regex = "^(?P<tenant>[a-z]+) (?P<word>[^ ]+)" }
}
channel "memory" "dumps" {}
sink "file" "dumps" {
  channel = channel.dumps
  path    = "out/{tenant}"
  sync    = false
}
channel "memory" "dead" {}
sink "file" "dead" {
  channel = channel.dead
  path    = "dead/letters"
}`)
	f.Write("dump.wasm", misbehavingModule(t, "interceptor/dump_memory", abi.Interceptor, `{"name":"note","type":"string"}`))
	tenants := []string{"ann", "bob", "cid"}
	for _, name := range tenants {
		f.Append("agent.hcl", fmt.Sprintf(`
tenant %[1]q {
  limits { timeout = "1m" }
  interceptor "dump" { note = "option-of-%[1]s" }
}`, name))
	}
	agent := f.Start()
	// Batches that mix the tenants, that are one tenant's alone, and that are shorter than those before them.
	rounds := [][]string{{"ann", "bob", "stranger", "ann", "cid", "bob", "cid"}, {"bob", "bob"}, {"ann"}, {"cid", "ann", "bob"}}
	for round, senders := range rounds {
		var lines string
		for _, name := range senders {
			lines += fmt.Sprintf("%[1]s header-of-%[1]s body-of-%[1]s-%d\n", name, round)
		}
		if _, err := io.WriteString(agent.Stdin, lines); err != nil {
			t.Fatal(err)
		}
		for _, name := range senders {
			file := "out/" + name
			if name == "stranger" {
				file = "dead/letters"
			}
			agenttest.Eventually(t, "the latest body in "+file, func() bool {
				return strings.Contains(f.Read(file), fmt.Sprintf("body-of-%s-%d", name, round))
			})
		}
	}
	agent.Stop()
	for _, name := range tenants {
		memory := f.Read("out/" + name)
		for _, owner := range append(tenants, "stranger") {
			for _, text := range []string{"body-of-", "header-of-", "option-of-"} {
				if found := strings.Contains(memory, text+owner); found != (owner == name) {
					t.Errorf("%s in the memory of %s: %v", text+owner, name, found)
				}
			}
		}
	}
}

const secrecyRemovers = `
  interceptor "redact" {}
  interceptor "search_replace" { search_pattern = "password=[a-z]+" }
  interceptor "remove_header" { with_name = "session" }
  interceptor "regex_filter" {
    regex          = "^debug"
    exclude_events = true
  }
  selector "multiplexing" {
    header  = "level"
    mapping = { audit = [channel.audit] }
    default = [channel.kept, channel.disk, channel.memory]
  }`

func TestSecrecyOfWhatWasRemoved(t *testing.T) {
	t.Parallel()
	const input = "info first from jane.doe@example.com\n" +
		"debug dropped-whole\n" +
		"info login password=swordfish ok\n" +
		"audit routed-elsewhere\n" +
		"info paid with 4111111111111111 at last\n"
	secrets := []string{"jane.doe", "dropped-whole", "swordfish", "routed-elsewhere", "4111111111111111", "header-only"}
	for name, removers := range map[string]string{"removed": secrecyRemovers, "control": ""} {
		t.Run(name, func(t *testing.T) {
			for place, content := range secrecyPlaces(t, removers, input) {
				agenttest.Contains(t, content, "first from", "at last")
				for _, secret := range secrets {
					if found := strings.Contains(content, secret); found != (removers == "") {
						t.Errorf("%s in %s: %v", secret, place, found)
					}
				}
			}
		})
	}
}

// secrecyPlaces runs input through removers, and returns the bytes of each place that comes after them.
func secrecyPlaces(t *testing.T, removers, input string) map[string]string {
	f := agenttest.New(t, `
plugin "dump" {
  path  = "dump.wasm"
  allow = ["directory"]
}
source "stdin" "in" {
  channels = [channel.kept, channel.disk, channel.memory, channel.audit]
  interceptor "regex_extractor" { regex = "^(?P<level>[a-z]+) (?:.* from (?P<user>.*))?" }
  interceptor "static" {
    key   = "session"
    value = "header-only"
  }`+removers+`
}
channel "file" "kept" { minimum_required_space = "1MiB" }
channel "file" "disk" { minimum_required_space = "1MiB" }
channel "memory" "memory" {}
channel "memory" "audit" {}
sink "null" "audit" { channel = channel.audit }
`)
	f.Mkdir("out")
	f.Write("dump.wasm", misbehavingModule(t, "sink/dump_memory", abi.Sink,
		`{"name":"open","type":"string","shape":"map"},{"name":"dir","type":"directory","writable":true}`))
	for _, channel := range []string{"disk", "memory"} {
		f.Append("agent.hcl", fmt.Sprintf(`sink "dump" %[1]q {
  channel = channel.%[1]s
  dir     = "out"
  open    = { name = %[1]q, mode = "append" }
}
`, channel))
	}
	agent := f.Spawn("run", "--once")
	if _, err := io.WriteString(agent.Stdin, input); err != nil {
		t.Fatal(err)
	}
	agent.Stdin.Close()
	agent.Succeeds()
	var files string
	err := fs.WalkDir(os.DirFS(f.Path("data")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files += f.Read(path.Join("data", name))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return map[string]string{
		"the data folder":                     files,
		"the memory of a file channel's sink": f.Read("out/disk"),
		"that of a memory channel's sink":     f.Read("out/memory"),
	}
}
