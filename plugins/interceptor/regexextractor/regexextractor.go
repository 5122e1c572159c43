// Package regexextractor is the interceptor that turns a pattern's groups into headers.
package regexextractor

import (
	"errors"
	"strconv"

	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/input"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[interceptor]("regex_extractor", "Copies the groups of a pattern's first match to headers. An event that does not match passes unchanged.")
}

type interceptor struct {
	Regex       string   `option:"regex,required" help:"The pattern, in RE2 syntax. A group written (?P<name>...) becomes the header of that name."`
	Serializers []string `option:"serializers" help:"Header names for the groups, in order from the first. An empty name leaves that group as the pattern has it."`
	Header      string   `option:"header" help:"Match this header instead of the body."`

	regex   *sdk.Regex
	targets []target
}

type target struct {
	group  int
	header string
}

func (*interceptor) Stateless() {}

func (x *interceptor) Configure() (err error) {
	if x.regex, err = input.Regex("regex", x.Regex, x.Header); err != nil {
		return err
	}
	groups := x.regex.Groups()[1:]
	if len(x.Serializers) > len(groups) {
		return sdk.OptionError("serializers", errors.New("there are more names ("+strconv.Itoa(len(x.Serializers))+
			") than groups in the pattern ("+strconv.Itoa(len(groups))+")"))
	}
	for i, name := range groups {
		if i < len(x.Serializers) && x.Serializers[i] != "" {
			name = x.Serializers[i]
		}
		if name != "" {
			x.targets = append(x.targets, target{i + 1, name})
		}
	}
	if len(x.targets) == 0 {
		return sdk.OptionError("regex", errors.New("no group has a name: write (?P<name>...), or list the names in serializers"))
	}
	return nil
}

func (x *interceptor) InterceptBatch(b *sdk.Batch) error {
	matches, err := x.regex.First(b)
	if err != nil {
		return err
	}
	unmatched := 0
	for i := range b.Len() {
		if matches.Count(i) == 0 {
			unmatched++
			continue
		}
		for _, t := range x.targets {
			if value, ok := matches.Group(i, 0, t.group); ok {
				b.Event(i).SetHeader(t.header, value)
			}
		}
	}
	sdk.Count("unmatched", unmatched)
	return nil
}
