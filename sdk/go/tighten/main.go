// Tighten rewrites a module that Go's compiler has built, in place, so that the agent runs it about twice as fast.
//
//	go run github.com/flumewasm/flumewasm/sdk/go/tighten [-strip] FILE.wasm
//
// Go sends every jump through one br_table, so that a goroutine can be resumed anywhere, and keeps arguments on a
// stack in memory, where wazero checks the bounds of each access. This pass gives functions real loops and branches,
// and lets neighbouring accesses share a check. It relies on the compiler's conventions, so it leaves alone a function
// of unknown shape, and a module from a version of Go that it was not tested with.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("tighten: ")
	strip := flag.Bool("strip", false, "also remove the names of functions, which the agent's errors would show")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: tighten [-strip] FILE.wasm")
	}
	if err := tightenFile(flag.Arg(0), *strip); errors.Is(err, errOtherCompiler) {
		log.Print(err)
	} else if err != nil {
		log.Fatal(err)
	}
}

func tightenFile(path string, strip bool) error {
	wasm, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	result, err := tighten(wasm, strip)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return os.WriteFile(path, result.wasm, 0o666)
}
