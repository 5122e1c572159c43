// Package removeheader is the interceptor that deletes headers.
package removeheader

import (
	"errors"

	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/input"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[interceptor]("remove_header", "Removes headers by name or by pattern.")
}

type interceptor struct {
	WithName *string  `option:"with_name" help:"The name of one header to remove."`
	FromList []string `option:"from_list" help:"The names of several headers to remove."`
	Matching *string  `option:"matching" help:"Remove the headers whose whole name matches this pattern, in RE2 syntax."`

	regex    *sdk.Regex
	verdicts map[string]verdict // on the names that have been seen
	unjudged sdk.Batch          // names, as bodies
	doomed   []string
}

type verdict struct {
	name   string
	remove bool
}

// maxVerdicts bounds what is remembered between batches, as names may come from the input.
const maxVerdicts = 4096

func (*interceptor) Stateless() {}

func (r *interceptor) Configure() (err error) {
	if r.WithName != nil {
		r.FromList = append(r.FromList, *r.WithName)
	}
	if r.Matching == nil {
		if len(r.FromList) == 0 {
			return errors.New("set with_name, from_list or matching")
		}
		return nil
	}
	// Alone first, so that a mistake is shown in the operator's own text.
	if _, err = input.Regex("matching", *r.Matching, ""); err != nil {
		return err
	}
	r.verdicts = map[string]verdict{}
	r.regex, err = input.Regex("matching", `\A(?:`+*r.Matching+`)\z`, "")
	return err
}

func (r *interceptor) InterceptBatch(b *sdk.Batch) error {
	for i := range b.Len() {
		for _, name := range r.FromList {
			b.Event(i).DeleteHeader(name)
		}
	}
	if r.regex == nil {
		return nil
	}
	if err := r.judgeNewNames(b); err != nil {
		clear(r.verdicts)
		return err
	}
	for i := range b.Len() {
		r.removeMatching(b.Event(i))
	}
	return nil
}

func (r *interceptor) judgeNewNames(b *sdk.Batch) error {
	if len(r.verdicts) > maxVerdicts {
		clear(r.verdicts)
	}
	r.unjudged.Reset()
	for i := range b.Len() {
		for name := range b.Event(i).Headers() {
			if _, seen := r.verdicts[string(name)]; !seen {
				r.verdicts[string(name)] = verdict{}
				r.unjudged.Add(name)
			}
		}
	}
	if r.unjudged.Len() == 0 {
		return nil
	}
	matches, err := r.regex.Test(&r.unjudged)
	for i, match := range matches {
		if match != 0 {
			name := string(r.unjudged.Event(i).Body())
			r.verdicts[name] = verdict{name, true}
		}
	}
	return err
}

func (r *interceptor) removeMatching(e sdk.Event) {
	r.doomed = r.doomed[:0]
	for name := range e.Headers() {
		if v := r.verdicts[string(name)]; v.remove {
			r.doomed = append(r.doomed, v.name)
		}
	}
	for _, name := range r.doomed {
		e.DeleteHeader(name)
	}
}
