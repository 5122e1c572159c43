// Command anonymize_ip is an interceptor that keeps the network of each IP address in a body, and zeroes the rest.
package main

import (
	"bytes"
	"net/netip"
	"unsafe"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

type anonymizer struct {
	IPv4Bits int `option:"ipv4_bits" default:"24" min:"0" max:"32" help:"The leading bits to keep of an IPv4 address."`
	IPv6Bits int `option:"ipv6_bits" default:"48" min:"0" max:"128" help:"The leading bits to keep of an IPv6 address."`

	rewritten []byte
}

func (a *anonymizer) Intercept(e sdk.Event) error {
	body, copied := e.Body(), 0
	a.rewritten = a.rewritten[:0]
	for at := 0; at < len(body); {
		address, length := addressAt(body, at)
		if length == 0 {
			at++
			continue
		}
		a.rewritten = a.network(address).AppendTo(append(a.rewritten, body[copied:at]...))
		at += length
		copied = at
	}
	if copied > 0 {
		a.rewritten = append(a.rewritten, body[copied:]...)
		e.SetBody(a.rewritten)
	}
	return nil
}

func (*anonymizer) Stateless() {}

func (a *anonymizer) network(address netip.Addr) netip.Addr {
	bits := a.IPv6Bits
	if address = address.Unmap(); address.Is4() {
		bits = a.IPv4Bits
	}
	return netip.PrefixFrom(address, bits).Masked().Addr()
}

// addressAt returns the address that starts a word at body[at], and its length or 0.
func addressAt(body []byte, at int) (netip.Addr, int) {
	if at > 0 && inWord(body[at-1]) {
		return netip.Addr{}, 0
	}
	if text := leading(body[at:], "0123456789."); bytes.Count(text, []byte(".")) == 3 {
		return parse(text)
	}
	text := leading(body[at:], "0123456789abcdefABCDEF:.")
	if end := at + len(text); end < len(body) && body[end] != '.' && inWord(body[end]) {
		return netip.Addr{}, 0 // such as dead::beefsteak
	}
	if len(text) > len("::") && bytes.Contains(text, []byte("::")) || bytes.Count(text, []byte(":")) == 7 {
		return parse(text)
	}
	return netip.Addr{}, 0
}

func inWord(c byte) bool {
	return c == '.' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// leading returns the first bytes of text that are in alphabet, less the punctuation that ends a phrase.
func leading(text []byte, alphabet string) []byte {
	const longestAddress = 45
	text = text[:min(len(text), longestAddress+1)]
	text = bytes.TrimRight(text[:len(text)-len(bytes.TrimLeft(text, alphabet))], ".")
	if bytes.HasSuffix(text, []byte("::")) {
		return text
	}
	return bytes.TrimSuffix(text, []byte(":"))
}

func parse(text []byte) (netip.Addr, int) {
	// A copy as a string would allocate for every address.
	address, err := netip.ParseAddr(unsafe.String(unsafe.SliceData(text), len(text)))
	if err != nil {
		return netip.Addr{}, 0
	}
	return address, len(text)
}

func init() {
	sdk.Register[anonymizer]("anonymize_ip", "Zeroes the host part of each IP address in the body.")
}

func main() {}
