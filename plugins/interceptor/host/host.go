// Package host is the interceptor that notes which machine an event passed.
package host

import (
	"cmp"

	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/stamp"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[interceptor]("host", "Sets a header to the address or name of the agent's machine.")
}

type interceptor struct {
	HostHeader       string `option:"host_header" default:"host" help:"The header to set."`
	UseIP            bool   `option:"use_ip" default:"true" help:"Use the machine's IP address. When false, or when it has none, use its name."`
	PreserveExisting bool   `option:"preserve_existing" default:"false" help:"Leave the header alone where an event already has it."`

	value []byte
}

func (*interceptor) Stateless() {}

func (h *interceptor) Configure() error {
	self := sdk.Self()
	h.value = []byte(self.Hostname)
	if h.UseIP {
		h.value = []byte(cmp.Or(self.IP, self.Hostname))
	}
	return stamp.CheckName("host_header", h.HostHeader)
}

func (h *interceptor) InterceptBatch(b *sdk.Batch) error {
	stamp.Set(b, h.HostHeader, h.value, h.PreserveExisting)
	return nil
}
