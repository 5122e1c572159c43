package main_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/internal/agenttest"
)

type unloadableModule struct{ wasm, cause string }

func unloadableModules(t *testing.T) map[string]unloadableModule {
	const header = "\x00asm\x01\x00\x00\x00"
	whole := misbehavingModule(t, "interceptor/endless_loop", abi.Interceptor, "")
	modules := map[string]unloadableModule{
		"truncated": {whole[:len(whole)/2], "the module is truncated"},
		// No text assembles to these: a section of four billion types, and a function with as many locals.
		"absurd_types":  {header + "\x01\x05\xff\xff\xff\xff\x0f", "4294967295 types"},
		"absurd_locals": {header + "\x01\x04\x01\x60\x00\x00" + "\x03\x02\x01\x00" + "\x0a\x0a\x01\x08\x01\xff\xff\xff\xff\x0f\x7f\x0b", "4294967295 locals"},
	}
	for name, cause := range map[string]string{
		"loop_in_start":     "starting the module: over the time limit",
		"loop_in_describe":  "flumewasm_describe: over the time limit",
		"loop_in_configure": "Over the time limit",
		"unknown_import":    "unknown import",
		"wrong_version":     "built for ABI version",
		"absurd_table":      "table entries",
		"absurd_memory":     "over the memory limit",
	} {
		modules[name] = unloadableModule{misbehavingModule(t, "unloadable/"+name, abi.Interceptor, ""), cause}
	}
	return modules
}

func TestMisbehavingAtLoadStopsTheOperatorsAgent(t *testing.T) {
	t.Parallel()
	modules := unloadableModules(t)
	for _, name := range []string{"truncated", "wrong_version", "unknown_import", "loop_in_configure"} {
		module := modules[name]
		f := agenttest.New(t, `plugin "bad" {
  path = "bad.wasm"
  limits { timeout = "100ms" }
}
channel "memory" "c" {}
sink "null" "n" { channel = channel.c }
source "seq" "s" {
  channels = [channel.c]
  interceptor "bad" {}
}`)
		f.Write("bad.wasm", module.wasm)
		f.Run("run").Fails("agent.hcl", module.cause)
	}
}

func TestMisbehavingAtLoadStopsOnlyItsTenant(t *testing.T) {
	t.Parallel()
	m, modules := newMisbehaviour(t), unloadableModules(t)
	m.configure(`channel "memory" "dead" {}
sink "file" "dead" {
  channel  = channel.dead
  path     = "out/dead.log"
  format   = "template"
  template = "{tenant}"
}`)
	for name, module := range modules {
		m.Write(fmt.Sprintf("tenants/%s/bad.wasm", name), module.wasm)
		m.Write(fmt.Sprintf("tenants/%s/own.hcl", name), "plugin \"bad\" { path = \"bad.wasm\" }\ninterceptor \"bad\" {}\n")
		m.configure(`tenant %[1]q {
  include     = "tenants/%[1]s/own.hcl"
  dead_letter = channel.dead
}
source "seq" %[1]q {
  total_events = 1
  tenant       = %[1]q
  channels     = [channel.healthy]
}`, name)
	}
	m.agent = m.Start()
	for name, module := range modules {
		m.expect("tenant."+name, module.cause)
	}
	m.WaitLines("out/dead.log", len(modules))
	m.finish()
	agenttest.SameLines(t, slices.Sorted(slices.Values(m.Lines("out/dead.log"))), slices.Sorted(maps.Keys(modules)))
}
