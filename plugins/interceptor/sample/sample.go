// Package sample is the interceptor that keeps a share of the events.
package sample

import (
	"math/rand/v2"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[interceptor]("sample", "Keeps a share of the events, and drops the rest.")
}

type interceptor struct {
	Rate   float64 `option:"rate,required" min:"0" max:"1" help:"The share to keep: 0.1 is one event in ten."`
	Header string  `option:"header" help:"Choose by this header and not at random, so that events with the same value are kept or dropped together, on every agent. An event where it is missing or empty is kept."`
}

const drawBits = 53 // what a float64 holds exactly

func (s *interceptor) InterceptBatch(b *sdk.Batch) error {
	threshold, unkeyed := uint64(s.Rate*(1<<drawBits)), 0
	for i := range b.Len() {
		var draw uint64
		if s.Header == "" {
			draw = rand.Uint64()
		} else if value, _ := b.Event(i).Header(s.Header); len(value) > 0 {
			draw = hash(value)
		} else {
			unkeyed++
			continue
		}
		if draw>>(64-drawBits) >= threshold {
			b.Event(i).Drop()
		}
	}
	sdk.Count("unkeyed", unkeyed)
	return nil
}

// hash must never change, or agents of two versions would keep different events.
// It is FNV-1a, whose high bits are poor for short values, then the finalizer of SplitMix64.
func hash(value []byte) uint64 {
	h := uint64(0xcbf29ce484222325)
	for _, c := range value {
		h = (h ^ uint64(c)) * 0x100000001b3
	}
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}
