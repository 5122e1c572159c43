package main

import (
	"bytes"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

type byPrefix struct {
	Prefix    string        `option:"prefix" default:"ERROR" help:"How a matching body starts."`
	Matching  []sdk.Channel `option:"matching" help:"Where matching events go."`
	Otherwise []sdk.Channel `option:"otherwise" help:"Where the others go."`
}

func (b *byPrefix) Select(e sdk.Event) (route sdk.Route) {
	channels := b.Otherwise
	if bytes.HasPrefix(e.Body(), []byte(b.Prefix)) {
		channels = b.Matching
	}
	for _, channel := range channels {
		route.Required |= channel
	}
	return route
}

func init() {
	sdk.Register[byPrefix]("__NAME__", "Routes by the start of the body.")
}

func main() {}
