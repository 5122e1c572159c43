package main

import sdk "github.com/flumewasm/flumewasm/sdk/go"

type printer struct {
	Prefix string     `option:"prefix" help:"What each line starts with."`
	Output sdk.Stdout `option:"output"`

	lines []byte
}

// Deliver returns nil once the events are safe. After an error they come again.
func (p *printer) Deliver(b *sdk.Batch) error {
	p.lines = p.lines[:0]
	for _, e := range b.All() {
		p.lines = append(p.lines, p.Prefix...)
		p.lines = append(p.lines, e.Body()...)
		p.lines = append(p.lines, '\n')
	}
	_, err := p.Output.Write(p.lines)
	return err
}

func init() {
	sdk.Register[printer]("__NAME__", "Prints each body behind a prefix.")
}

func main() {}
