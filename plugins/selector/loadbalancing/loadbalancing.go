// Package loadbalancing is the selector that spreads events over the channels.
package loadbalancing

import (
	"math/rand/v2"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[selector]("load_balancing", "Sends each event to one of the source's channels, spreading them evenly.")
}

type selector struct {
	Policy string `option:"policy" default:"round_robin" choices:"round_robin,random" help:"Take the channels in turn, or pick one at random for each event."`

	next int
}

func (s *selector) SelectBatch(_ *sdk.Batch, routes []sdk.Route) error {
	channels, random := len(sdk.Self().Channels), s.Policy == "random"
	for i := range routes {
		if random {
			s.next = rand.IntN(channels)
		}
		routes[i].Required = 1 << s.next
		s.next = (s.next + 1) % channels
	}
	return nil
}
