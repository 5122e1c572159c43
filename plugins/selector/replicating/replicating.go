// Package replicating is the selector that sends every event to every channel.
package replicating

import sdk "github.com/flumewasm/flumewasm/sdk/go"

func init() {
	sdk.Register[selector]("replicating", "Sends every event to all of the source's channels.")
}

type selector struct {
	Optional []sdk.Channel `option:"optional" help:"Channels that are skipped while they are full, instead of holding the source back."`

	route sdk.Route
}

func (*selector) Stateless() {}

func (s *selector) Configure() error {
	for _, channel := range s.Optional {
		s.route.Optional |= channel
	}
	all := sdk.Channel(1)<<len(sdk.Self().Channels) - 1
	s.route.Required = all &^ s.route.Optional
	return nil
}

func (s *selector) SelectBatch(_ *sdk.Batch, routes []sdk.Route) error {
	for i := range routes {
		routes[i] = s.route
	}
	return nil
}
