package hdfs

import (
	"strings"

	"github.com/flumewasm/flumewasm/plugins/internal/layout"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// entry is what the cursor says of a file, under its absolute path.
func entry(f *file, length int64) []byte {
	return sdk.Pairs(nil).AddString("final", f.final[strings.LastIndexByte(f.final, '/')+1:]).AddInt("length", length)
}

func save(changes map[string][]byte) error {
	if len(changes) == 0 {
		return nil
	}
	return sdk.SaveCursor(changes)
}

// claim commits the names of the transaction's new files.
func (s *sink) claim() error {
	changes := map[string][]byte{}
	for _, f := range s.touched {
		if !f.claimed {
			f.claimed, changes[s.server.shown(f.inUse)] = true, entry(f, 0)
		}
	}
	return save(changes)
}

// saveLengths puts the new lengths into the transaction, or where the cursor is apart from the channel, saves them ahead of it.
func (s *sink) saveLengths() error {
	ahead := map[string][]byte{}
	for _, f := range s.touched {
		if key, value := s.server.shown(f.inUse), entry(f, f.length+f.Size); !sdk.Self().Durable {
			ahead[key] = value
		} else if err := s.span.SetCursor(key, value); err != nil {
			return err
		}
	}
	return save(ahead)
}

// recall finds the files that were not complete when the sink last ended.
func (s *sink) recall() error {
	cursor, err := sdk.Cursor()
	if err != nil {
		return err
	}
	gone := map[string][]byte{}
	for path, value := range cursor {
		name, inside := strings.CutPrefix(path, s.server.shown(""))
		if !inside {
			sdk.Warn(path + " was being written when the sink last ended, but its url no longer reaches that file, so it stays as it is")
			gone[path] = nil
			continue
		}
		s.files = append(s.files, &file{
			Gauge: layout.Gauge{Full: true}, inUse: name, final: name[:strings.LastIndexByte(name, '/')+1] + sdk.Pairs(value).Text("final"),
			length: sdk.Pairs(value).Int("length"), claimed: true, ragged: true,
		})
	}
	return save(gone)
}
