package kernel

import (
	"crypto/hmac"
	"crypto/sha256"
	"hash"
	"hash/crc32"
	"slices"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/abi/kernel/internal/meter"
)

type hasher struct{ hash hash.Hash }

func prepareHash(pairs abi.Pairs) (Kernel, abi.Pairs, error) {
	spec := readSpec(pairs)
	algorithm := spec.choice("algorithm", "sha256", "hmac-sha256", "crc32")
	key, _ := spec.text("key")
	if (algorithm == "hmac-sha256") != (key != "") {
		spec.fail("hmac-sha256 needs a key, and no other algorithm takes one")
	}
	if err := spec.finish(); err != nil {
		return nil, nil, err
	}
	var h hasher
	switch algorithm {
	case "sha256":
		h.hash = sha256.New()
	case "hmac-sha256":
		h.hash = hmac.New(sha256.New, []byte(key))
	default:
		h.hash = crc32.NewIEEE()
	}
	return h, abi.Pairs(nil).AddInt("size", int64(h.hash.Size())), nil
}

func (h hasher) Apply(dst []byte, in *abi.Batch, budget Budget) ([]byte, error) {
	c := newCall(dst, budget)
	for i := range in.Events {
		if c.out = appendSum(&c.Meter, c.out, h.hash, in.Body(i)); !c.proceed(sha256.BlockSize) {
			return c.finish(false)
		}
	}
	return c.finish(true)
}

func appendSum(m *meter.Meter, dst []byte, h hash.Hash, text []byte) []byte {
	h.Reset()
	for piece := range slices.Chunk(text, meter.Stride) {
		if h.Write(piece); !m.Spend(len(piece)) {
			break
		}
	}
	return h.Sum(dst)
}
