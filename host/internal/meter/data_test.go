package meter

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/flumewasm/flumewasm/internal/testtool"
)

func TestJoinedDataGivesTheSameMemory(t *testing.T) {
	h := newHost(t, wazero.NewRuntimeConfigInterpreter())
	joined := 0
	for seed := range uint64(20) {
		random, source, offset := rand.New(rand.NewPCG(seed, 0)), `(module (memory (export "memory") 1)`, 100
		for i := range 40 {
			source += fmt.Sprintf(`(data (i32.const %d) "<%d>")`, offset, 100+i)
			if offset += 5 + random.IntN(widestGap+40); seed%2 == 1 && i == 20 {
				offset = 102 // back among the others, where zeros would erase something
			}
		}
		wasm := testtool.Wat(t, source+")")
		want, _ := h.start(t, wasm).Memory().Read(0, 1<<16)
		got, _ := h.startMetered(t, wasm).Memory().Read(0, 1<<16)
		if !bytes.Equal(got, want) {
			t.Fatalf("seed %d: the memories differ", seed)
		}
		if module, _ := Rewrite(wasm); bytes.Contains(module.Wasm, []byte(">\x00\x00\x00\x00")) {
			joined++
		}
	}
	if joined != 10 {
		t.Errorf("the data of %d modules was joined, want the 10 with no overlap", joined)
	}
}
