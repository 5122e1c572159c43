package web

import (
	"bytes"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/resource"
	"github.com/flumewasm/flumewasm/host/internal/resource/network/credential"
)

// hostHeaders say where a message goes and how it is framed, so no guest sets them.
var hostHeaders = []string{
	"Host", "Connection", "Content-Length", "Transfer-Encoding", "Te", "Trailer", "Upgrade", "Keep-Alive",
	"Proxy-Authorization", "Proxy-Connection", "X-Forwarded-Host", "X-Original-Url", "X-Rewrite-Url",
}

func encodeHeaders(header http.Header, hidden ...string) (pairs abi.Pairs) {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if !slices.Contains(hidden, name) {
			for _, value := range header[name] {
				pairs = pairs.AddString(strings.ToLower(name), value)
			}
		}
	}
	return pairs
}

// decodeHeaders reads the "headers" among a guest's arguments.
func decodeHeaders(args abi.Pairs) (http.Header, error) {
	pairs, _ := args.Get("headers")
	if len(pairs) > maxHeaderSize {
		return nil, resource.Errorf(abi.TooLarge, "HTTP headers of %d bytes are over the limit of %d", len(pairs), maxHeaderSize)
	}
	header := http.Header{}
	for key, value := range abi.Pairs(pairs).All() {
		name := http.CanonicalHeaderKey(string(key))
		switch {
		case !credential.IsHeaderName(name):
			return nil, resource.Errorf(abi.Invalid, "%.60q cannot be the name of an HTTP header", name)
		case slices.Contains(hostHeaders, name):
			return nil, resource.Errorf(abi.Denied, "a plugin cannot set the HTTP header %s", name)
		case bytes.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }):
			return nil, resource.Errorf(abi.Invalid, "the value of the HTTP header %.60s has a control character", name)
		}
		header.Add(name, string(value))
	}
	return header, nil
}
