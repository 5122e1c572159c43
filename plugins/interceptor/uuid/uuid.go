// Package uuid is the interceptor that gives each event an identity.
package uuid

import (
	"math/rand/v2"

	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/stamp"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[interceptor]("uuid", "Sets a header to a random (version 4) UUID.")
}

type interceptor struct {
	HeaderName       string `option:"header_name" default:"id" help:"The header to set."`
	Prefix           string `option:"prefix" help:"Text to put before each UUID."`
	PreserveExisting bool   `option:"preserve_existing" default:"true" help:"Leave the header alone where an event already has it."`

	value []byte
}

func (u *interceptor) Configure() error { return stamp.CheckName("header_name", u.HeaderName) }

func (u *interceptor) Intercept(e sdk.Event) error {
	if _, has := e.Header(u.HeaderName); has && u.PreserveExisting {
		return nil
	}
	// The runtime's generator is ChaCha8, seeded with 256 bits from the host.
	const version, variant = 4 << 12, 2 << 62
	high, low := rand.Uint64()&^(15<<12)|version, rand.Uint64()>>2|variant
	v := appendHex(append(u.value[:0], u.Prefix...), high>>32, 8)
	v = appendHex(append(v, '-'), high>>16, 4)
	v = appendHex(append(v, '-'), high, 4)
	v = appendHex(append(v, '-'), low>>48, 4)
	u.value = appendHex(append(v, '-'), low, 12)
	e.SetHeader(u.HeaderName, u.value)
	return nil
}

// appendHex appends the last digits of n.
func appendHex(dst []byte, n uint64, digits int) []byte {
	for shift := 4 * (digits - 1); shift >= 0; shift -= 4 {
		dst = append(dst, "0123456789abcdef"[n>>uint(shift)&15])
	}
	return dst
}
