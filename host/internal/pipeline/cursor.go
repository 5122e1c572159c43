package pipeline

import (
	"path/filepath"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/host/internal/cursor"
)

// cursorHome is where a component's cursor lives: in its first file channel, or else in a file.
type cursorHome struct {
	owner   string
	channel *Channel
	file    *cursor.File
}

func openCursor(env *Env, owner string, channels []*Channel, logger *zap.Logger) (home cursorHome, err error) {
	for _, c := range channels {
		if _, ok := c.Channel.(channel.CursorStore); ok {
			return cursorHome{owner: owner, channel: c}, nil
		}
	}
	home.file, err = cursor.Open(filepath.Join(env.CursorDir, owner), logger)
	return home, err
}

func (h cursorHome) keys() map[string][]byte {
	if h.channel != nil {
		return h.channel.Channel.(channel.CursorStore).Cursor(h.owner)
	}
	return h.file.Keys()
}

// stage puts changes into tx, a transaction of the home's channel, or checks that its file can take them.
func (h cursorHome) stage(tx channel.Transaction, changes map[string][]byte) error {
	if h.channel == nil {
		return h.file.Check(changes)
	}
	for key, value := range changes {
		if err := tx.SetCursor(h.owner, key, value); err != nil {
			return h.channel.status(err)
		}
	}
	return nil
}

// committed follows the commit of the events. A transaction that is only for the cursor is one that the guest
// relies on, before it deletes a file, say; so it is saved at once.
func (h cursorHome) committed(changes map[string][]byte, alone bool) error {
	if h.channel != nil || len(changes) == 0 {
		return nil
	}
	if h.file.Apply(changes); alone {
		return h.file.Save()
	}
	return nil
}

func (h cursorHome) close() error {
	if h.file == nil {
		return nil
	}
	return h.file.Close()
}
