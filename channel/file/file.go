// Package file is the durable channel: a write-ahead log, and a queue of pointers into it.
package file

import (
	"errors"

	"github.com/flumewasm/flumewasm/channel"
)

// Channel is a channel.CursorStore.
type Channel struct{ channel.CursorStore }

// Open locks the channel's directories, creating them if it is new, and recovers what they hold.
func Open(config Config) (*Channel, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	return nil, errors.New("the file channel is not built yet")
}
