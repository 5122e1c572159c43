// Package kinds lists every kind of resource.
package kinds

import (
	"github.com/flumewasm/flumewasm/host/internal/resource"
)

// All returns the kinds for one agent.
func All(env *resource.Environment) (all []resource.Kind) {
	return all
}
