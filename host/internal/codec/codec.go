// Package codec adds, to the kernels of package kernel, those that need more than the standard library.
package codec

import (
	"fmt"
	"math"
	"slices"
	_ "time/tzdata" // so that templates know named zones on a machine that has none

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/abi/kernel"
)

// stride is how many bytes are worked through between two looks at the deadline.
const stride = 16 << 10

// Prepare is kernel.Prepare for all of the agent's kernels. Close a kernel that is an io.Closer when it is no longer needed.
func Prepare(name string, spec abi.Pairs) (kernel.Kernel, abi.Pairs, error) {
	switch name {
	case "compress":
		return prepareCompress(spec)
	case "decompress":
		return prepareDecompress(spec)
	case "decode":
		return prepareDecode(spec)
	}
	return kernel.Prepare(name, spec)
}

var formatOption = abi.Option{
	Name: "format", Type: abi.TypeString, Required: true, Choices: []string{"gzip", "zstd", "deflate", "zlib", "snappy"},
}

// parseSpec checks spec against options, and returns it with each value in its plain form.
func parseSpec(spec abi.Pairs, options ...abi.Option) (parsed abi.Pairs, err error) {
	const maxSpecBytes = 1024
	if len(spec) > maxSpecBytes || !spec.Valid() {
		return nil, invalid("this kernel's spec must be whole pairs, of at most %d bytes", maxSpecBytes)
	}
	for key, value := range spec.All() {
		i := slices.IndexFunc(options, func(o abi.Option) bool { return o.Name == string(key) })
		if i < 0 {
			return nil, invalid("the spec has the unknown key %.64q", key)
		}
		if _, repeated := parsed.Get(string(key)); repeated {
			return nil, invalid("%s is given more than once", key)
		}
		text, err := options[i].Parse(string(value))
		if err != nil {
			return nil, invalid("%s: %v", key, err)
		}
		parsed = parsed.AddString(string(key), text)
	}
	for _, o := range options {
		if _, given := parsed.Get(o.Name); !given && o.Required {
			return nil, invalid("the spec has no %s", o.Name)
		} else if !given && o.Default != "" {
			parsed = parsed.AddString(o.Name, o.Default)
		}
	}
	return parsed, nil
}

func invalid(format string, args ...any) error {
	return &abi.Error{Status: abi.Invalid, Message: fmt.Sprintf(format, args...)}
}

// within reports whether budget has time left, and room for a result of size bytes.
func within(budget kernel.Budget, size int) error {
	if limit := min(budget.Output, math.MaxInt32); size > limit {
		return &abi.Error{Status: abi.TooLarge, Message: fmt.Sprintf("a kernel's result is larger than the limit of %d bytes", limit)}
	}
	if budget.Expired != nil && budget.Expired() {
		return &abi.Error{Status: abi.TimedOut, Message: "a kernel ran out of time"}
	}
	return nil
}
