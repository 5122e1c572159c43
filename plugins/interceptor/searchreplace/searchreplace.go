// Package searchreplace is the interceptor that rewrites bodies.
package searchreplace

import (
	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/input"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[interceptor]("search_replace", "Replaces every match of a pattern in the body.")
}

type interceptor struct {
	SearchPattern string `option:"search_pattern,required" help:"The pattern, in RE2 syntax."`
	ReplaceString string `option:"replace_string" help:"What each match becomes. $1 or $name is the text of a group, and $$ is a dollar sign. Without it, matches are removed."`

	regex       *sdk.Regex
	replacement []piece
	body        []byte
}

func (*interceptor) Stateless() {}

func (s *interceptor) Configure() (err error) {
	if s.regex, err = input.Regex("search_pattern", s.SearchPattern, ""); err != nil {
		return err
	}
	s.replacement, err = parseReplacement(s.ReplaceString, s.regex.Groups())
	return sdk.OptionError("replace_string", err)
}

func (s *interceptor) InterceptBatch(b *sdk.Batch) error {
	matches, err := s.regex.All(b)
	if err != nil {
		return err
	}
	replaced := 0
	for i := range b.Len() {
		count := matches.Count(i)
		if count == 0 {
			continue
		}
		old, body, copied := b.Event(i).Body(), s.body[:0], 0
		for match := range count {
			start, end := matches.Range(i, match, 0)
			body = s.appendReplacement(append(body, old[copied:start]...), matches, i, match)
			copied = end
		}
		s.body = append(body, old[copied:]...)
		b.Event(i).SetBody(s.body)
		replaced += count
	}
	sdk.Count("replaced", replaced)
	return nil
}

func (s *interceptor) appendReplacement(body []byte, matches *sdk.Matches, event, match int) []byte {
	for _, p := range s.replacement {
		body = append(body, p.text...)
		for _, group := range p.groups {
			if text, ok := matches.Group(event, match, group); ok {
				body = append(body, text...)
				break
			}
		}
	}
	return body
}
