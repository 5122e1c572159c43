// Package file is the sink that writes files.
//
// What it keeps true:
//   - A file that a crash could leave work on is in the cursor, with its length, before it is made or written.
//   - Each write is whole events, and a whole gzip member, zstd frame or Avro block.
//   - A file's new length commits with the events that made it so, after the sync.
//   - A file is renamed, or leaves the cursor, only when all of it is committed.
package file

import (
	"errors"
	"strings"
	"time"

	"github.com/flumewasm/flumewasm/plugins/internal/avro"
	"github.com/flumewasm/flumewasm/plugins/internal/format"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[sink]("file", "Writes events to files that a template names, and can roll and compress them.")
}

type sink struct {
	Path sdk.Path `option:"path,required,writable" help:"The file, or a template such as \"out/%Y-%m-%d/{status}.log\". Missing folders are made."`
	// Format hides the field of the same name in Options, to add a choice.
	Format string `option:"format" choices:"text,json,template,avro" help:"How an event is written: its body (text, the default), an object of headers and body (json), by the template, or as a record of an Avro container file (avro)."`
	format.Options
	Round            time.Duration `option:"round" help:"Round the path's time down to a multiple of this, such as \"10m\"."`
	Compression      string        `option:"compression" default:"none" choices:"none,gzip,zstd,deflate" help:"gzip or zstd for text; deflate or zstd for the blocks of an Avro file."`
	CompressionLevel int           `option:"compression_level" min:"1" max:"9" help:"From 1, the fastest, to 9, the smallest. Each method has its own default."`
	Sync             bool          `option:"sync" default:"true" help:"Sync before each commit. Without it a power cut may lose events, and a crash repeat some."`
	RollSize         sdk.Size      `option:"roll_size" help:"Start a new file rather than pass this size, counted before compression."`
	RollCount        int           `option:"roll_count" min:"0" help:"Start a new file after this many events."`
	RollInterval     time.Duration `option:"roll_interval" help:"Complete a file this long after its first event."`
	IdleTimeout      time.Duration `option:"idle_timeout" help:"Complete a file this long after its last event."`
	MaxOpenFiles     int           `option:"max_open_files" default:"500" min:"1" max:"10000" help:"Beyond this many, the file that has waited longest for an event is closed, and completed if it rolls."`

	paths    *sdk.Grouper
	renderer *sdk.Renderer // nil for Avro
	records  avro.Records
	framing  framing

	current  map[string]*output // by what the path's template gave
	outputs  []*output          // with those that are full but not yet completed
	open     []*output          // those that have a handle
	touched  []*output          // those that the open transaction writes
	planned  []*output          // those that the batch at hand writes
	released map[string]bool    // cursor keys that the next commit deletes
	number   int64              // of the latest rolled file
	ticks    uint64             // counts uses of outputs

	limit    int    // of a transaction's events
	doubt    bool   // the last commit failed, and touched holds what it wrote
	first    uint64 // the position of that transaction's first event
	batch    sdk.Batch
	buckets  []*output
	constant string // what a path without placeholders gives
	scratch  []byte
}

func (s *sink) Configure() error {
	s.Options.Format = s.Format
	s.current, s.released, s.limit = map[string]*output{}, map[string]bool{}, sdk.Self().BatchSize
	var err error
	if s.Format == "avro" {
		s.records.ValidText, err = true, s.Check()
	} else {
		s.renderer, err = s.Renderer()
	}
	if err != nil {
		return errors.Join(err, s.chooseFraming())
	}
	s.paths, err = sdk.NewGrouper(sdk.Format{
		Template: s.Path.Pattern(), Escape: "path", TimeZone: s.TimeZone, Round: s.Round, LocalTimestamp: s.UseLocalTimestamp,
	})
	return errors.Join(sdk.OptionError("round", err), s.chooseFraming())
}

func (s *sink) Start() error {
	if path := s.Path.Pattern(); s.Compression == "none" && (strings.HasSuffix(path, ".gz") || strings.HasSuffix(path, ".zst")) {
		sdk.Warn(`the path ends as a compressed file's does, but compression is "none"`)
	}
	if final, inUse := s.Path.Rolled("", 0); !s.rolls() && inUse != final && inUse != final+".tmp" {
		sdk.Warn("in_use_prefix and in_use_suffix mark only files that roll: set roll_size, roll_count, roll_interval or idle_timeout")
	}
	if name := s.Path.Pattern(); s.rolls() && !strings.ContainsAny(name, "%{") {
		if info, err := s.Path.Stat(name); err == nil && info.Stream {
			return errors.New(s.shown(name) + " is a device, which cannot roll: remove the roll options")
		}
	}
	return s.recover()
}

func (s *sink) Stop() error {
	var err error
	if !s.doubt || !s.exact() { // otherwise the next start learns from the cursor whether that commit took effect
		err = s.settle(false)
	}
	return errors.Join(err, s.finishWhere(func(o *output) bool { return !o.touched }), s.saveCursor(nil))
}

func (s *sink) rolls() bool {
	return s.RollSize > 0 || s.RollCount > 0 || s.RollInterval > 0 || s.IdleTimeout > 0
}

// exact reports whether the cursor's lengths are just what was committed, whatever crashed.
func (s *sink) exact() bool { return s.Sync && sdk.Self().Durable }

func (s *sink) shown(name string) string { return strings.TrimSuffix(s.Path.Dir(), "/") + "/" + name }
