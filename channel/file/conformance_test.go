package file

import (
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/channel/internal/channeltest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestConformance(t *testing.T) {
	t.Run("Defaults", func(t *testing.T) {
		channeltest.Run(t, subject(1, func(*Config, *tuning) {}))
	})
	t.Run("EncryptedSmallFilesNoCache", func(t *testing.T) {
		channeltest.Run(t, subject(3, func(c *Config, tuning *tuning) {
			c.Encryption, c.MaxFileSize, c.CheckpointInterval, c.UseDualCheckpoints = keys("a"), 4096, 50*time.Millisecond, true
			c.CheckpointOnClose, tuning.cacheBytes = false, 0
		}))
	})
}

// subject replays the whole log on reopening, unless the config writes a checkpoint on closing.
func subject(dataDirs int, change func(*Config, *tuning)) channeltest.Subject {
	return channeltest.Subject{
		Open: func(t *testing.T, o channeltest.Options) channel.Channel {
			config, tuning := configIn(t.TempDir(), dataDirs), defaultTuning()
			config.Capacity, config.TransactionCapacity, config.KeepAlive = o.Capacity, o.TransactionCapacity, o.KeepAlive
			change(&config, &tuning)
			return openTuned(t, config, tuning)
		},
		Reopen: func(t *testing.T, closed channel.Channel) channel.Channel {
			c := closed.(*Channel)
			if !c.config.CheckpointOnClose {
				must(t, os.RemoveAll(c.config.CheckpointDir))
				must(t, os.RemoveAll(c.config.BackupCheckpointDir))
			}
			return openTuned(t, c.config, c.tuning)
		},
	}
}
