package post

import (
	"strings"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// Check has the agent judge a call's path, query and headers. It sends nothing.
func Check(endpoint *sdk.Endpoint, call sdk.Call) error {
	exchange, err := endpoint.NewExchange(call)
	if err != nil {
		return err
	}
	return exchange.Close()
}

// Escape percent-encodes text, except its slashes, for a URL's path or query.
func Escape(text string) string {
	return string(Percent([]byte(text), func(c byte) bool {
		return (c|0x20)-'a' < 26 || c-'0' <= 9 || strings.IndexByte("-_.~/", c) >= 0
	}))
}

// Percent writes each byte that is not plain as %XX.
func Percent(text []byte, plain func(byte) bool) (out []byte) {
	const hex = "0123456789ABCDEF"
	for _, c := range text {
		if plain(c) {
			out = append(out, c)
		} else {
			out = append(out, '%', hex[c>>4], hex[c&15])
		}
	}
	return out
}
