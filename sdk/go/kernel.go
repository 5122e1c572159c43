package sdk

import (
	"encoding/binary"

	"github.com/flumewasm/flumewasm/sdk/go/internal/hostcall"
)

// Kernel is a helper that the agent runs natively on a whole batch. docs/kernels.md lists them;
// Splitter, Regex and Renderer wrap the usual ones. A result is valid until the kernel's next use.
type Kernel struct {
	Info   Pairs // what the kernel said of its spec
	handle Handle
	result []byte
}

// NewKernel prepares a kernel.
func NewKernel(name string, spec Pairs) (*Kernel, error) {
	handle := hostcall.Prepare(name, spec)
	if err := check(handle); err != nil {
		return nil, err
	}
	return &Kernel{handle: Handle(handle), Info: fetch(nil, hostcall.Fetch(nil))}, nil
}

// Apply runs the kernel on every event of b, dropped ones too.
func (k *Kernel) Apply(b *Batch) ([]byte, error) { return k.apply(b.encode()) }

// ApplyBytes runs the kernel on bytes that are no batch.
func (k *Kernel) ApplyBytes(data []byte) ([]byte, error) { return k.apply(nil, data) }

func (k *Kernel) apply(table, data []byte) (_ []byte, err error) {
	k.result, err = fetchResult(k.result, hostcall.Apply(int32(k.handle), table, data))
	return k.result, err
}

// Close releases the kernel.
func (k *Kernel) Close() error { return k.handle.Close() }

func word(p []byte, i int) int { return int(binary.LittleEndian.Uint32(p[4*i:])) }
