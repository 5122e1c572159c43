// Package null is the sink that discards events.
package null

import sdk "github.com/flumewasm/flumewasm/sdk/go"

func init() { sdk.Register[sink]("null", "Discards every event.") }

type sink struct{}

func (*sink) Deliver(*sdk.Batch) error { return nil }
