// Package timestamp is the interceptor that notes when an event passed.
package timestamp

import (
	"strconv"
	"time"

	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/stamp"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[interceptor]("timestamp", "Sets a header to the present time, in milliseconds since 1970.")
}

type interceptor struct {
	HeaderName       string `option:"header_name" default:"timestamp" help:"The header to set."`
	PreserveExisting bool   `option:"preserve_existing" default:"false" help:"Leave the header alone where an event already has it."`

	digits []byte
}

func (t *interceptor) Configure() error { return stamp.CheckName("header_name", t.HeaderName) }

func (t *interceptor) InterceptBatch(b *sdk.Batch) error {
	t.digits = strconv.AppendInt(t.digits[:0], time.Now().UnixMilli(), 10)
	stamp.Set(b, t.HeaderName, t.digits, t.PreserveExisting)
	return nil
}
