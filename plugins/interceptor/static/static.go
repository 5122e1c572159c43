// Package static is the interceptor that adds fixed headers.
package static

import (
	"errors"
	"maps"
	"slices"

	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/stamp"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[interceptor]("static", "Gives every event the same headers.")
}

type interceptor struct {
	Key              *string           `option:"key" help:"The name of one header to set."`
	Value            *string           `option:"value" help:"The value of the header that key names."`
	Headers          map[string]string `option:"headers" help:"Several headers to set, by name."`
	PreserveExisting bool              `option:"preserve_existing" default:"true" help:"Leave a header alone where an event already has it."`

	headers []header
}

type header struct {
	key   string
	value []byte
}

func (*interceptor) Stateless() {}

func (s *interceptor) Configure() error {
	for _, key := range slices.Sorted(maps.Keys(s.Headers)) {
		if err := stamp.CheckName("headers", key); err != nil {
			return err
		}
		s.headers = append(s.headers, header{key, []byte(s.Headers[key])})
	}
	switch {
	case s.Key != nil && s.Value != nil:
		if _, twice := s.Headers[*s.Key]; twice {
			return sdk.OptionError("key", errors.New("headers sets "+*s.Key+" too"))
		}
		s.headers = append(s.headers, header{*s.Key, []byte(*s.Value)})
		return stamp.CheckName("key", *s.Key)
	case s.Key != nil:
		return sdk.OptionError("key", errors.New("set value too"))
	case s.Value != nil:
		return sdk.OptionError("value", errors.New("set key too"))
	case len(s.headers) == 0:
		return errors.New("set key and value, or headers")
	}
	return nil
}

func (s *interceptor) InterceptBatch(b *sdk.Batch) error {
	for _, h := range s.headers {
		stamp.Set(b, h.key, h.value, s.PreserveExisting)
	}
	return nil
}
