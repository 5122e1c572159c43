package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
)

// format is the value of a flag that chooses between text and JSON.
type format string

const (
	textFormat format = "text"
	jsonFormat format = "json"
)

func formatFlag(command *cobra.Command, name string, usual format, help string) *format {
	command.Flags().Var(&usual, name, help)
	return &usual
}

func (f *format) Set(value string) error {
	chosen := format(strings.ToLower(value))
	if chosen != textFormat && chosen != jsonFormat {
		return errors.New("it is text or json")
	}
	*f = chosen
	return nil
}

func (f *format) String() string { return string(*f) }
func (*format) Type() string     { return "text|json" }
