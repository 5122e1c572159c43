// Package regexfilter is the interceptor that keeps or drops events by a pattern.
package regexfilter

import (
	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/input"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[interceptor]("regex_filter", "Keeps only the events that match a pattern, or only those that do not.")
}

type interceptor struct {
	Regex         string `option:"regex,required" help:"The pattern, in RE2 syntax. It may match anywhere in the body."`
	ExcludeEvents bool   `option:"exclude_events" default:"false" help:"Drop the events that match, and keep the rest."`
	Header        string `option:"header" help:"Match this header instead of the body. An event without it does not match."`

	regex *sdk.Regex
}

func (*interceptor) Stateless() {}

func (f *interceptor) Configure() (err error) {
	f.regex, err = input.Regex("regex", f.Regex, f.Header)
	return err
}

func (f *interceptor) InterceptBatch(b *sdk.Batch) error {
	matches, err := f.regex.Test(b)
	if err != nil {
		return err
	}
	for i, match := range matches {
		if (match != 0) == f.ExcludeEvents {
			b.Event(i).Drop()
		}
	}
	return nil
}
