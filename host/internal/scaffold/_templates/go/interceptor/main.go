package main

import (
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

type firstWord struct {
	Header string `option:"header" default:"word" help:"The header to set."`
}

func (f *firstWord) Intercept(e sdk.Event) error {
	word := e.Body()
	if len(word) == 0 {
		e.Drop()
		return nil
	}
	if end := sdk.IndexByte(word, ' '); end >= 0 {
		word = word[:end]
	}
	e.SetHeader(f.Header, word)
	return nil
}

// Stateless promises that what it makes of an event depends on no other event.
func (*firstWord) Stateless() {}

func init() {
	sdk.Register[firstWord]("__NAME__", "Copies the first word of the body to a header.")
}

func main() {}
