package s3

import (
	"strconv"

	"github.com/flumewasm/flumewasm/plugins/internal/upload"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// attempt is the extent of a transaction whose objects may be stored though it has not committed.
type attempt struct {
	first uint64 // position
	upload.Amount
}

const attemptKey = "attempt"

// scope lets an operator escape from objects that are too large for the link, by lowering roll_size.
func (s *sink) scope() string {
	return sdk.Self().ChannelID + " " + strconv.FormatInt(int64(s.RollSize), 10)
}

// note comes before the first upload. Only a file channel gives this sink the same events again after a crash.
func (s *sink) note(a attempt) error {
	if a != s.last && sdk.Self().Durable {
		value := sdk.Pairs(nil).AddString("scope", s.scope()).AddInt("first", int64(a.first)).
			AddInt("events", int64(a.Events)).AddInt("size", int64(a.Size))
		if err := sdk.SaveCursor(map[string][]byte{attemptKey: value}); err != nil {
			return err
		}
	}
	s.last = a
	return nil
}

// recall may find an attempt that did commit. Its position never comes again.
func (s *sink) recall() error {
	cursor, err := sdk.Cursor()
	if p := sdk.Pairs(cursor[attemptKey]); p.Text("scope") == s.scope() {
		s.last = attempt{uint64(p.Int("first")), upload.Amount{Events: int(p.Int("events")), Size: sdk.Size(p.Int("size"))}}
	}
	return err
}
