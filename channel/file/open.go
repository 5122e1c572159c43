package file

import (
	"errors"
	"io/fs"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/channel/file/internal/disk"
	"github.com/flumewasm/flumewasm/channel/file/internal/format"
	"github.com/flumewasm/flumewasm/channel/file/internal/store"
)

// tuning is what only tests change.
type tuning struct {
	files       disk.FS
	joinAfter   int   // see index.Queue
	cacheBytes  int64 // of batches kept from their commit
	minReserve  int64 // of each spare log file
	upkeepEvery time.Duration
}

func defaultTuning() tuning {
	return tuning{files: disk.OS{}, joinAfter: 4096, cacheBytes: 16 << 20, minReserve: 256 << 10, upkeepEvery: time.Second}
}

// Open locks the channel's directories, creating them if it is new, and recovers what they hold.
// When it refuses them, it has changed nothing.
func Open(config Config) (*Channel, error) { return open(config, defaultTuning()) }

func open(config Config, tuning tuning) (*Channel, error) {
	s, err := openStore(config, tuning, store.ToRun)
	if err != nil {
		return nil, err
	}
	c := newChannel(config, tuning, s)
	recovery, err := s.Replay(tuning.joinAfter, nil)
	if err == nil {
		c.report(recovery)
		err = c.start(recovery)
	}
	if err != nil {
		return nil, errors.Join(err, c.release())
	}
	go c.upkeep()
	return c, nil
}

func openStore(config Config, tuning tuning, purpose store.Purpose) (*store.Store, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	options := store.Options{Files: tuning.files, DataDirs: config.DataDirs, CheckpointDirs: []string{config.CheckpointDir}, Purpose: purpose}
	if config.UseDualCheckpoints {
		options.CheckpointDirs = append(options.CheckpointDirs, config.BackupCheckpointDir)
	}
	if e := config.Encryption; e != nil {
		options.Keys = format.Keys{Active: e.ActiveKey, ByName: e.Keys}
	}
	return store.Open(options)
}

func newChannel(config Config, tuning tuning, s *store.Store) *Channel {
	c := &Channel{
		config: config, tuning: tuning, log: config.Logger, store: s,
		nudge: make(chan struct{}, 1), stop: make(chan struct{}), done: make(chan struct{}),
	}
	if c.written.L = &c.mu; c.log == nil {
		c.log = zap.NewNop()
	}
	return c
}

// report logs what recovery has to work around, and keeps a copy of the bytes that it cannot use.
func (c *Channel) report(r *store.Recovery) {
	for _, file := range c.store.Checkpoints {
		if file.Err != nil && (r.Sequence > 0 || !errors.Is(file.Err, fs.ErrNotExist)) {
			c.log.Warn("a checkpoint cannot be used, which loses nothing", zap.String("file", file.Path), zap.Error(file.Err))
		}
	}
	for _, d := range c.store.Dirs {
		for _, place := range d.BadLabels {
			c.log.Warn("mending a damaged label from its copy", zap.String("file", place.Path), zap.Int64("offset", place.From))
		}
	}
	for _, place := range r.Damage {
		c.log.Error("set aside a damaged record", setAside(place)...)
	}
	for _, place := range r.Tails {
		c.log.Warn("cut off an unfinished write at the end of the log", setAside(place)...)
	}
	if r.Missing > 0 {
		c.log.Error("committed records are unreadable; events that they took will be delivered again", zap.Int64("records", r.Missing))
	}
	if r.Records > 0 {
		c.log.Info("replayed the log", zap.String("checkpoint", r.From), zap.Int64("records", r.Records), zap.Int64("events", r.Queue.Events()))
	}
}

// setAside copies the bytes if it can: a full disk must not keep the channel from draining.
func setAside(place store.Place) []zap.Field {
	fields := []zap.Field{zap.String("file", place.Path), zap.Int64("offset", place.From), zap.Int64("bytes", place.To-place.From)}
	copied, err := place.SetAside()
	if err != nil {
		return append(fields, zap.NamedError("copy_error", err))
	}
	return append(fields, zap.String("copy", copied))
}

// resume makes the log ready for more records.
func (c *Channel) resume(r *store.Recovery) error {
	if err := c.store.Prepare(r); err != nil {
		return err
	}
	c.state, c.sequence, c.next, c.unvouched = r.State, r.Sequence, r.Next, !r.Vouched
	for _, d := range c.store.Dirs {
		if err := c.addLane(d); err != nil {
			return err
		}
	}
	return nil
}

// start makes the channel ready for transactions.
func (c *Channel) start(r *store.Recovery) error {
	if err := c.resume(r); err != nil {
		return err
	}
	// At once, because it is what tells an unmounted data disk from a new channel.
	c.checkpoint()
	c.mu.Lock()
	defer c.mu.Unlock()
	if lost := c.state.Nowhere(); len(lost) > 0 {
		c.log.Error("events are lost with their damaged records", zap.Int64("events", lost.Len()))
		if err := c.discard(lost); err != nil {
			return err
		}
	}
	if r.Missing > 0 {
		return c.summarize()
	}
	return nil
}
