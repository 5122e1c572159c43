package pipeline

import (
	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/processor"
	"github.com/flumewasm/flumewasm/host/internal/stats"
)

// offerOptional commits what the operator would rather lose than wait for, and counts what finds no room.
func (t *putTransaction) offerOptional() {
	for _, result := range t.results {
		for _, letters := range result.Letters {
			if letters.WhenFull == processor.Drop {
				letters.Dropped = !t.offerOrWarn(t.env.Channel(letters.Channel), letters.Batch, "a tenant's dead letters are dropped")
			}
		}
		for i, batches := range result.Optional {
			for _, batch := range batches {
				if !t.offerOrWarn(t.source.channels[i], batch, "an optional channel is skipped") {
					t.account.Stats.Update(func(s *stats.Snapshot) { s.Skipped += int64(batch.Len()) })
				}
			}
		}
	}
}

func (t *putTransaction) offerOrWarn(c *Channel, batch *abi.Batch, warning string) bool {
	err := offer(c, batch)
	if err != nil {
		t.source.skipping.Do(func() { t.account.Logger.Warn(warning, zap.Error(err)) })
	} else {
		t.account.Stats.Route(c.Name, int64(batch.Len()))
	}
	return err == nil
}
