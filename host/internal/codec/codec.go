// Package codec adds, to the kernels of package kernel, those that need more than the standard library.
package codec

import (
	_ "time/tzdata" // so that templates know named zones on a machine that has none

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/abi/kernel"
)

// Prepare is kernel.Prepare for all of the agent's kernels. Close a kernel that is an io.Closer when it is no longer needed.
func Prepare(name string, spec abi.Pairs) (kernel.Kernel, abi.Pairs, error) {
	return kernel.Prepare(name, spec)
}
