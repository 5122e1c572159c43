package spare

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/flumewasm/flumewasm/abi"
)

func TestABatchIsEmptyAndFitsWithLittleWaste(t *testing.T) {
	sizes := rapid.IntRange(smallest, 1<<20)
	rapid.Check(t, func(t *rapid.T) {
		used := &abi.Batch{Data: make([]byte, 0, sizes.Draw(t, "returned"))}
		used.Add([]byte("a secret"))
		Put(used)
		size := sizes.Draw(t, "wanted")
		if b := Get(size); b.Len()+len(b.Data) > 0 || cap(b.Data) < size || cap(b.Data) > size*8/5 {
			t.Fatalf("got %d events, and %d bytes of %d", b.Len(), len(b.Data), cap(b.Data))
		}
	})
}

func TestABatchIsUsedAgainOrLetGo(t *testing.T) {
	const size = 5 << 20 // which no other test uses
	b := Get(size)
	if Put(b); Get(size) != b || Get(size) == b {
		t.Fatal("a batch was not handed out exactly once")
	}
	Put(b)
	turn()
	if turn(); Get(size) == b {
		t.Fatal("a batch was kept for two turns")
	}
}

func TestTheLargestSizesNeedNoClass(t *testing.T) {
	for _, size := range []int{1<<largestPower - 1, 1 << largestPower, 1<<largestPower + 1} {
		b := Copy(&abi.Batch{Data: make([]byte, size)})
		if len(b.Data) != size {
			t.Errorf("a copy of %d bytes has %d", size, len(b.Data))
		}
		Put(b)
	}
}
