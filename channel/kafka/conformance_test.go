package kafka

import (
	"testing"

	"github.com/flumewasm/flumewasm/channel/internal/channeltest"
)

func TestConformance(t *testing.T) {
	for name, variant := range map[string]struct {
		partitions int32
		flume      bool
		weaknesses channeltest.Weakness
	}{
		"one partition":    {1, true, 0},
		"three partitions": {3, false, channeltest.Unordered},
		// An offset cannot say that a take has committed while an earlier one has not.
		"through restarts": {1, true, channeltest.Duplicates},
	} {
		t.Run(name, func(t *testing.T) {
			brokers := newBrokers(t)
			opener.Conform(t, variant.weaknesses, func(t *testing.T, options channeltest.Options) Config {
				config := brokers.newTopic(variant.partitions, nil)
				config.ParseAsFlumeEvent, config.TransactionCapacity, config.KeepAlive = variant.flume, options.TransactionCapacity, options.KeepAlive
				return config
			})
		})
	}
}
