// Package input is for interceptors that read either the body or one header.
package input

import sdk "github.com/flumewasm/flumewasm/sdk/go"

// Regex compiles the pattern of the named option, to match header or, when that is empty, the body.
func Regex(option, pattern, header string) (regex *sdk.Regex, err error) {
	if header == "" {
		regex, err = sdk.NewRegex(pattern)
	} else {
		regex, err = sdk.NewHeaderRegex(pattern, header)
	}
	return regex, sdk.OptionError(option, err)
}

// Text returns the event's header or, when that name is empty, its body.
func Text(e sdk.Event, header string) (text []byte, ok bool) {
	if header == "" {
		return e.Body(), true
	}
	return e.Header(header)
}
