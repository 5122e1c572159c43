// Package invalid decides the fate of an event that an interceptor cannot read.
package invalid

import sdk "github.com/flumewasm/flumewasm/sdk/go"

// Policy is embedded in an interceptor for its on_invalid option.
type Policy struct {
	OnInvalid string `option:"on_invalid" default:"mark" choices:"mark,reject" help:"What becomes of an event that cannot be read: mark passes it on with the reason in a header, and reject leaves it to on_error."`

	count int
}

// Handle rejects the event, or gives it the reason in header.
func (p *Policy) Handle(e sdk.Event, header, reason string) {
	p.count++
	if p.OnInvalid == "reject" {
		e.Reject(reason)
	} else {
		e.SetHeaderString(header, reason)
	}
}

// Report counts the events handled since the last Report. Call it once a batch.
func (p *Policy) Report() {
	sdk.Count("invalid", p.count)
	p.count = 0
}
