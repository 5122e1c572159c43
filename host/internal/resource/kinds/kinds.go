// Package kinds lists every kind of resource.
package kinds

import (
	"github.com/flumewasm/flumewasm/host/internal/resource"
	"github.com/flumewasm/flumewasm/host/internal/resource/command"
	"github.com/flumewasm/flumewasm/host/internal/resource/files"
	"github.com/flumewasm/flumewasm/host/internal/resource/journal"
	"github.com/flumewasm/flumewasm/host/internal/resource/kafka"
	"github.com/flumewasm/flumewasm/host/internal/resource/network"
	"github.com/flumewasm/flumewasm/host/internal/resource/stdio"
)

// All returns the kinds for one agent.
func All(env *resource.Environment) (all []resource.Kind) {
	all = append(all, command.Kinds(env)...)
	all = append(all, files.Kinds(env)...)
	all = append(all, journal.Kinds(env)...)
	all = append(all, kafka.Kinds(env)...)
	all = append(all, network.Kinds(env)...)
	all = append(all, stdio.Kinds(env)...)
	return all
}
