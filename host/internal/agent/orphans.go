package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/host/internal/config"
	"github.com/flumewasm/flumewasm/host/internal/cursor"
)

// reportOrphans warns of what earlier configs stored and this one does not use. Nothing of it is deleted.
func (a *Agent) reportOrphans() {
	ids := a.config.IDs()
	orphan := func(owner, place string) {
		if strings.HasPrefix(owner, "source.") && !ids[owner] {
			a.logger.Warn("a source that is not in the config has a cursor, which is kept. If it was renamed, it starts over under the new name",
				zap.String("source", owner), zap.String("cursor_in", place))
		}
	}
	for name, c := range a.env.Channels() {
		if store, ok := c.Channel.(interface{ CursorOwners() []string }); ok {
			for _, owner := range store.CursorOwners() {
				orphan(owner, "channel."+name)
			}
		}
	}
	for _, owner := range cursor.Names(a.env.CursorDir) {
		orphan(owner, a.env.CursorDir)
	}
	entries, _ := os.ReadDir(a.config.Agent.ChannelDir()) // there may be none
	for _, entry := range entries {
		if folder := filepath.Join(a.config.Agent.ChannelDir(), entry.Name()); !a.uses(folder) {
			a.logger.Warn("a file channel that is not in the config is kept on disk, with any events that it holds", zap.String("folder", folder))
		}
	}
}

func (a *Agent) uses(folder string) bool {
	inside := func(path string) bool {
		return strings.HasPrefix(path+string(filepath.Separator), folder+string(filepath.Separator))
	}
	return slices.ContainsFunc(a.config.Channels, func(c *config.Channel) bool {
		return c.File != nil && slices.ContainsFunc(config.Folders(c.File), inside)
	})
}
