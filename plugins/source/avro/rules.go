package avro

import (
	"errors"
	"net/netip"
	"path"
	"strconv"
	"strings"
)

type rule struct {
	allow   bool
	matches func(netip.Addr) bool
}

type rules []rule

// parseRules also takes Flume's form, in which commas join the rules.
func parseRules(written []string) (parsed rules, err error) {
	for text := range strings.SplitSeq(strings.Join(written, ","), ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		parts := strings.SplitN(strings.ToLower(text), ":", 3)
		for i := range parts {
			parts[i] = strings.TrimSpace(parts[i])
		}
		if len(parts) < 3 || parts[0] != "allow" && parts[0] != "deny" || parts[1] != "ip" && parts[1] != "name" {
			return nil, errors.New(strconv.Quote(text) + ` is not a rule: write "allow:ip:" or "deny:ip:", and then an address, a range or a pattern with *`)
		}
		matches, err := matcher(parts[1], parts[2])
		if err != nil {
			return nil, errors.New(strconv.Quote(text) + " " + err.Error())
		}
		parsed = append(parsed, rule{parts[0] == "allow", matches})
	}
	return parsed, nil
}

func matcher(kind, pattern string) (func(netip.Addr) bool, error) {
	switch {
	case kind == "name" && pattern == "localhost":
		return netip.Addr.IsLoopback, nil
	case kind == "name" && pattern != "*":
		return nil, errors.New("needs a sender's name, which is never looked up: write its address, or check certificates with ca_file in a tls block")
	}
	if prefix, err := netip.ParsePrefix(pattern); err == nil {
		return prefix.Contains, nil
	}
	if only, err := netip.ParseAddr(pattern); err == nil {
		return func(ip netip.Addr) bool { return ip == only.Unmap().WithZone("") }, nil
	}
	if !strings.ContainsAny(pattern, "*?") || strings.Trim(pattern, "0123456789abcdef.:*?") != "" {
		return nil, errors.New(`has no address, range or pattern, such as "10.1.2.3", "10.0.0.0/8" or "10.1.*"`)
	}
	return func(ip netip.Addr) bool {
		matched, _ := path.Match(pattern, ip.String()) // the pattern has no brackets to be wrong
		return matched
	}, nil
}

func (r rules) allow(peer string) bool {
	address, err := netip.ParseAddrPort(peer)
	for _, rule := range r {
		if err != nil || rule.matches(address.Addr().Unmap().WithZone("")) {
			return err == nil && rule.allow
		}
	}
	return true
}
