package web

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/resource"
)

const maxTargetSize = 16 << 10

// Prefix is a granted URL, and everything below its path.
type Prefix struct{ base url.URL }

// ParsePrefix checks a URL from the config. Its errors do not repeat the URL, which may hold a secret.
func ParsePrefix(text string) (Prefix, error) {
	base, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "":
		return Prefix{}, errors.New(`write a URL such as "https://logs.example.com/ingest"`)
	case base.User != nil:
		return Prefix{}, errors.New("a URL cannot hold a user or password: move them to an auth block")
	case climbs(base.EscapedPath()):
		return Prefix{}, errors.New(`a URL's path cannot hold ".."`)
	}
	base.Fragment, base.RawFragment = "", ""
	base.RawQuery = strings.ReplaceAll(base.RawQuery, " ", "%20")
	return Prefix{*base}, nil
}

// Secure reports whether the scheme is https.
func (p Prefix) Secure() bool { return p.base.Scheme == "https" }

// String leaves out the query, which may hold a secret.
func (p Prefix) String() string { return p.base.Scheme + "://" + p.base.Host + p.base.EscapedPath() }

// resolve appends a guest's path and query, both already percent-encoded.
func (p Prefix) resolve(path, query string) (*url.URL, error) {
	target := p.base
	unsafe := func(r rune) bool { return r <= ' ' || r > '~' || r == '#' }
	decoded, err := url.PathUnescape(path)
	switch {
	case len(path)+len(query) > maxTargetSize:
		return nil, resource.Errorf(abi.TooLarge, "a path and query of %d bytes are over the limit of %d", len(path)+len(query), maxTargetSize)
	case err != nil || strings.ContainsFunc(path+query, unsafe) || strings.Contains(path, "?") || path != "" && path[0] != '/':
		return nil, resource.Errorf(abi.Invalid, "the path %.100q must start with a slash, and it and the query must be percent-encoded", path)
	case climbs(path):
		return nil, resource.Errorf(abi.Denied, "the path %.100q could lead out of %s", path, p)
	}
	if path != "" {
		stem := strings.TrimSuffix(p.base.EscapedPath(), "/")
		decodedStem, _ := url.PathUnescape(stem) // EscapedPath is always well formed
		target.Path, target.RawPath = decodedStem+decoded, stem+path
	}
	if query != "" {
		if err := p.checkQuery(query); err != nil {
			return nil, err
		}
		target.RawQuery = strings.TrimPrefix(target.RawQuery+"&"+query, "&")
	}
	return &target, nil
}

// checkQuery keeps a guest from overriding a parameter that the operator wrote.
func (p Prefix) checkQuery(query string) error {
	added, err := url.ParseQuery(query)
	if err != nil {
		return resource.Errorf(abi.Invalid, "the query is malformed: %v", err)
	}
	for name := range p.base.Query() {
		if added.Has(name) {
			return resource.Errorf(abi.Denied, "the configured URL already sets the parameter %q", name)
		}
	}
	return nil
}

// coversPath reports whether a redirect's target lies within the grant, if its origin is allowed.
func (p Prefix) coversPath(target *url.URL) bool {
	stem, path := segments(strings.TrimSuffix(p.base.EscapedPath(), "/")), segments(target.EscapedPath())
	return target.User == nil && slices.Equal(path[:min(len(stem), len(path))], stem) && !climbs(target.EscapedPath())
}

// segments decodes each, as a server that redirects encodes a path in its own way.
func segments(escapedPath string) []string {
	parts := strings.Split(escapedPath, "/")
	for i, part := range parts {
		parts[i], _ = url.PathUnescape(part) // EscapedPath is always well formed
	}
	return parts
}

var dotsAndSlashes = strings.NewReplacer("%25", "%", "%2e", ".", "%2f", "/", "%5c", "/", `\`, "/", "%3b", ";", "%00", ";")

// climbs reports whether any server could read a ".." segment in path. Some decode twice, some take a backslash
// for a slash, and some ignore what follows a semicolon.
func climbs(path string) bool {
	path = strings.ToLower(path)
	for range 3 {
		path = dotsAndSlashes.Replace(path)
	}
	for segment := range strings.SplitSeq(path, "/") {
		if name, _, _ := strings.Cut(segment, ";"); name == ".." {
			return true
		}
	}
	return false
}
