// Package regexextractor is the interceptor that turns a pattern's groups into headers.
package regexextractor

import (
	"cmp"
	"errors"
	"slices"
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
	headers []string // by group, or ""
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
	x.headers = slices.Clone(x.regex.Groups())
	for i, name := range x.Serializers {
		x.headers[i+1] = cmp.Or(name, x.headers[i+1])
	}
	if cmp.Or(x.headers...) == "" {
		return sdk.OptionError("regex", errors.New("no group has a name: write (?P<name>...), or list the names in serializers"))
	}
	return nil
}

func (x *interceptor) InterceptBatch(b *sdk.Batch) error {
	matches, err := x.regex.First(b)
	if err != nil {
		return err
	}
	sdk.Count("unmatched", matches.SetHeaders(x.headers))
	return nil
}
