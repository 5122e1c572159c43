package redact

import (
	"cmp"
	"errors"
	"slices"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// span is a part of a text.
type span struct{ start, end int }

// finder runs every rule on the original text, so that none can match what another has written.
type finder struct {
	rules []rule
	spans []span
}

type rule struct {
	regex   *sdk.Regex
	secrets []int // the groups named secret
	cards   bool  // a match is only where to look for card numbers
	matches *sdk.Matches
}

// maxPatterns keeps within the kernels that one plugin may prepare.
const maxPatterns = 50

func (f *finder) configure(detectors, patterns []string) error {
	if len(patterns) > maxPatterns {
		return sdk.OptionError("patterns", errors.New("the limit is 50 patterns: join some with |"))
	}
	var mistakes []error
	for _, name := range slices.Compact(slices.Sorted(slices.Values(detectors))) {
		for _, pattern := range detectorPatterns(name) {
			mistakes = append(mistakes, sdk.OptionError("detect", f.add(pattern, name == "card")))
		}
	}
	for _, pattern := range patterns {
		mistakes = append(mistakes, sdk.OptionError("patterns", f.add(pattern, false)))
	}
	return errors.Join(mistakes...)
}

func (f *finder) add(pattern string, cards bool) error {
	regex, err := sdk.NewRegex(pattern)
	if err != nil {
		return err
	}
	r := rule{regex: regex, cards: cards}
	for group, name := range regex.Groups() {
		if name == "secret" {
			r.secrets = append(r.secrets, group)
		}
	}
	f.rules = append(f.rules, r)
	return nil
}

func (f *finder) search(b *sdk.Batch) (err error) {
	for i := range f.rules {
		if f.rules[i].matches, err = f.rules[i].regex.All(b); err != nil {
			return err
		}
	}
	return nil
}

// finds returns what the last search found in one body: in order, with overlaps joined, and valid until the next call.
func (f *finder) finds(b *sdk.Batch, event int) []span {
	f.spans = f.spans[:0]
	for i := range f.rules {
		r := &f.rules[i]
		for match := range r.matches.Count(event) {
			f.spans = r.appendSpans(f.spans, b.Event(event).Body(), event, match)
		}
	}
	if len(f.spans) < 2 {
		return f.spans
	}
	slices.SortFunc(f.spans, func(x, y span) int { return cmp.Compare(x.start, y.start) })
	joined := f.spans[:1]
	for _, s := range f.spans[1:] {
		if last := &joined[len(joined)-1]; s.start < last.end {
			last.end = max(last.end, s.end)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

func (r *rule) appendSpans(spans []span, text []byte, event, match int) []span {
	narrowed := false
	for _, group := range r.secrets {
		start, end := r.matches.Range(event, match, group)
		narrowed = narrowed || start >= 0
		if start < end {
			spans = append(spans, span{start, end})
		}
	}
	start, end := r.matches.Range(event, match, 0)
	switch {
	case narrowed || start == end:
		return spans
	case r.cards:
		return appendCards(spans, text, span{start, end})
	}
	return append(spans, span{start, end})
}
