package pipeline

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/host/internal/config"
	"github.com/flumewasm/flumewasm/host/internal/cursor"
)

// cursorHome is where a component's cursor lives: in its first file channel, or else in a file.
type cursorHome struct {
	owner   string
	channel *Channel
	file    *cursor.File
}

// openCursor also clears out the other places, where an earlier config may have kept the cursor. A source's moves
// to its new home. A sink's describes another channel's commits, so it could only mislead.
func openCursor(env *Env, c *config.Component, channels []*Channel, logger *zap.Logger) (_ cursorHome, err error) {
	file := cursorHome{owner: c.ID}
	if file.file, err = cursor.Open(filepath.Join(env.CursorDir, c.ID), logger); err != nil {
		return file, fmt.Errorf("%s: %w", c.ID, err)
	}
	home, places := file, []cursorHome{file}
	if i := slices.IndexFunc(channels, (*Channel).keepsCursors); i >= 0 {
		home = cursorHome{owner: c.ID, channel: channels[i]}
	}
	for _, other := range env.Channels() {
		if other.keepsCursors() {
			places = append(places, cursorHome{owner: c.ID, channel: other})
		}
	}
	for _, place := range places {
		if place != home && err == nil {
			err = home.takeOver(place, c.Kind == string(abi.Source), logger)
		}
	}
	if home != file || err != nil {
		err = errors.Join(err, file.close())
	}
	if err != nil {
		return home, fmt.Errorf("%s: moving its cursor: %w", c.ID, err)
	}
	return home, nil
}

func (c *Channel) keepsCursors() bool {
	_, ok := c.Channel.(channel.CursorStore)
	return ok
}

func (h cursorHome) takeOver(old cursorHome, keep bool, logger *zap.Logger) error {
	keys := old.keys()
	if len(keys) == 0 {
		return nil
	}
	if keep && len(h.keys()) == 0 {
		logger.Info("the cursor moves, as the component's channels have changed")
		if err := h.write(keys); err != nil {
			return err
		}
	} else {
		logger.Warn("a cursor from when the component had other channels is discarded")
	}
	for key := range keys {
		keys[key] = nil
	}
	return old.write(keys)
}

func (h cursorHome) write(changes map[string][]byte) error {
	if h.channel == nil {
		return h.committed(changes, true)
	}
	tx := h.channel.Begin()
	defer tx.Rollback()
	if err := h.stage(tx, changes); err != nil {
		return err
	}
	return tx.Commit(context.Background())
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
