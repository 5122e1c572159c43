package config

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/flumewasm/flumewasm/channel/file"
	"github.com/flumewasm/flumewasm/channel/jetstream"
	"github.com/flumewasm/flumewasm/channel/kafka"
	"github.com/flumewasm/flumewasm/channel/memory"
)

func TestAChannelHasTheSameDefaultsInHCLAndInGo(t *testing.T) {
	defaults := map[string]any{
		"file": file.DefaultConfig(), "jetstream": jetstream.DefaultConfig(), "kafka": kafka.DefaultConfig(), "memory": memory.DefaultConfig(),
	}
	for name, channelType := range channelTypes {
		for _, o := range channelType.options {
			field := reflect.ValueOf(defaults[name]).FieldByNameFunc(func(field string) bool {
				return strings.EqualFold(field, strings.ReplaceAll(o.Name, "_", ""))
			})
			if o.Default == "" || o.Name == "connect_timeout" || o.Name == "when_full" { // a context, and a number, in Go
				continue
			}
			inGo := field.Interface()
			if d, ok := inGo.(time.Duration); ok {
				inGo = int64(d)
			}
			if inHCL, err := o.Parse(o.Default); err != nil || inHCL != fmt.Sprint(inGo) {
				t.Errorf("%s of %s is %s in HCL (%v), and %v in Go", o.Name, name, inHCL, err, inGo)
			}
		}
	}
}
