package file

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel/file/internal/format"
	"github.com/flumewasm/flumewasm/channel/internal/channeltest"
)

// stored is a closed, encrypted channel with 200 events in several files of two directories.
func stored(t *testing.T) (root string, config Config) {
	root = t.TempDir()
	config = configIn(root, 2)
	config.Encryption, config.MaxFileSize, config.UseDualCheckpoints = keys("a"), 4096, true
	c := mustOpen(t, config)
	fill(t, c, 0, 200, 20)
	must(t, c.Close())
	return root, config
}

func logFiles(t *testing.T, dir string) []string {
	paths, err := filepath.Glob(filepath.Join(dir, "*.wal"))
	must(t, err)
	return paths
}

func setVersion(t *testing.T, path string, labels int) {
	edit(t, path, func(p []byte) []byte {
		for label := range slices.Chunk(p[:labels*format.LabelSize], format.LabelSize) {
			binary.LittleEndian.PutUint32(label[8:], format.Version+1)
			binary.LittleEndian.PutUint32(label[508:], crc32.Checksum(label[:508], crc32.MakeTable(crc32.Castagnoli)))
		}
		return p
	})
}

var refusals = []struct {
	name       string
	cause      func(*testing.T, *Config)
	mentions   []string
	repairable bool
}{
	{"wrong key", func(_ *testing.T, c *Config) { c.Encryption.Keys["a"][0]++ }, []string{"wrong key", `"a"`, ".wal"}, false},
	{"key left out", func(_ *testing.T, c *Config) { c.Encryption = keys("b") }, []string{`encrypted with the key "a"`, "add it"}, false},
	{"no encryption", func(_ *testing.T, c *Config) { c.Encryption = nil }, []string{`encrypted with the key "a"`}, false},
	{"newer manifest", func(t *testing.T, c *Config) { setVersion(t, filepath.Join(c.DataDirs[1], "manifest"), 2) }, []string{"version 2", "newer"}, false},
	{"newer log", func(t *testing.T, c *Config) { setVersion(t, logFiles(t, c.DataDirs[0])[1], 2) }, []string{"version 2", ".wal"}, false},
	{"newer checkpoint", func(t *testing.T, c *Config) { setVersion(t, filepath.Join(c.CheckpointDir, "checkpoint"), 1) }, []string{"version 2"}, false},
	{"second agent", func(t *testing.T, c *Config) { mustOpen(t, *c) }, []string{"data0 is in use"}, false},
	{"shared checkpoint directory", func(t *testing.T, c *Config) {
		mustOpen(t, *c)
		c.DataDirs = []string{c.DataDirs[0] + "-new"}
	}, []string{"checkpoint is in use"}, false},
	{"one directory for both checkpoints", func(_ *testing.T, c *Config) { c.BackupCheckpointDir = c.CheckpointDir + "/." }, []string{"of its own"}, false},
	{"the same through a link", func(t *testing.T, c *Config) {
		c.BackupCheckpointDir += "-link"
		must(t, os.Symlink(c.CheckpointDir, c.BackupCheckpointDir))
	}, []string{"backup_checkpoint_dir", "of its own"}, false},
	{"another channel's data", func(t *testing.T, c *Config) {
		_, other := stored(t)
		c.DataDirs[1] = other.DataDirs[1]
	}, []string{"different channels"}, false},
	{"another channel's checkpoint", func(t *testing.T, c *Config) {
		_, other := stored(t)
		c.CheckpointDir = other.CheckpointDir
	}, []string{"another channel"}, false},
	{"copied directory", func(t *testing.T, c *Config) {
		c.DataDirs = append(c.DataDirs, c.DataDirs[0]+"-copy")
		must(t, os.CopyFS(c.DataDirs[2], os.DirFS(c.DataDirs[0])))
	}, []string{"copies of one another"}, false},
	{"file for a directory", func(_ *testing.T, c *Config) { c.DataDirs[1] = filepath.Join(c.DataDirs[1], "manifest") }, []string{"not a directory"}, false},

	{"missing directory", func(t *testing.T, c *Config) { must(t, os.RemoveAll(c.DataDirs[1])) }, []string{"data1 is missing or empty", "mount"}, true},
	{"unmounted disk", func(t *testing.T, c *Config) {
		must(t, errors.Join(os.RemoveAll(c.DataDirs[0]), os.Mkdir(c.DataDirs[0], 0o700)))
	}, []string{"data0 is missing or empty"}, true},
	{"every directory missing", func(t *testing.T, c *Config) {
		must(t, errors.Join(os.RemoveAll(c.DataDirs[0]), os.RemoveAll(c.DataDirs[1])))
	}, []string{"missing or empty", "checkpoint shows"}, true},
	{"directory left out", func(_ *testing.T, c *Config) { c.DataDirs = c.DataDirs[1:] }, []string{"names only 1", "repair"}, true},
	{"oldest file missing", func(t *testing.T, c *Config) { must(t, os.Remove(logFiles(t, c.DataDirs[0])[0])) }, []string{"log-00000001.wal is missing"}, true},
	{"newest files and checkpoints missing", func(t *testing.T, c *Config) {
		for _, path := range append(logFiles(t, c.DataDirs[1])[1:], c.CheckpointDir, c.BackupCheckpointDir) {
			must(t, os.RemoveAll(path))
		}
	}, []string{"log-00000002.wal is missing"}, true},
	{"both labels damaged", func(t *testing.T, c *Config) {
		flip(t, logFiles(t, c.DataDirs[0])[1], 20)
		flip(t, logFiles(t, c.DataDirs[0])[1], 600)
	}, []string{"log-00000002.wal does not start"}, true},
	{"manifest missing", func(t *testing.T, c *Config) { must(t, os.Remove(filepath.Join(c.DataDirs[0], "manifest"))) }, []string{"manifest is missing"}, true},
}

func TestRefusalsNameTheCauseAndChangeNothing(t *testing.T) {
	for _, test := range refusals {
		t.Run(test.name, func(t *testing.T) {
			root, config := stored(t)
			test.cause(t, &config)
			before := tree(t, root)
			_, err := Open(config)
			wantError(t, err, nil, test.mentions...)
			_, err = Verify(config, nil)
			wantError(t, err, nil, test.mentions...)
			if !test.repairable {
				_, err = Repair(config, nil)
				wantError(t, err, nil, test.mentions...)
			}
			if !maps.Equal(before, tree(t, root)) {
				t.Fatal("the files have changed")
			}
			if test.repairable {
				checkRepair(t, config, test.name == "manifest missing")
			}
		})
	}
}

func checkRepair(t *testing.T, config Config, lossless bool) {
	repaired, err := Repair(config, nil)
	must(t, err)
	verified, err := Verify(config, nil)
	if must(t, err); repaired.Sound() || !verified.Sound() || verified.Events != repaired.Events || lossless != (repaired.Events == 200) {
		t.Fatalf("repair gave %+v, and then verify %+v", repaired, verified)
	}
	must(t, errors.Join(os.RemoveAll(config.CheckpointDir), os.RemoveAll(config.BackupCheckpointDir)))
	c := mustOpen(t, config)
	fill(t, c, 200, 201, 1)
	queue, err := peek(c)
	must(t, err)
	got, all := drain(t, c), numbered(0, 201)
	wantBodies(t, got, slices.DeleteFunc(all, func(body string) bool { return !slices.Contains(got, body) }))
	if int64(len(got)) != repaired.Events+1 || c.Stats().Damaged != 0 || queue[len(queue)-1].position < 200 {
		t.Fatalf("repair left %d events, and then came %d with %+v", repaired.Events, len(got), c.Stats())
	}
}

func TestDirectoryThatWasGivenUpCannotComeBack(t *testing.T) {
	_, config := stored(t)
	fewer := config
	fewer.DataDirs = config.DataDirs[:1]
	_, err := Repair(fewer, nil)
	must(t, err)
	_, err = Open(config)
	wantError(t, err, nil, "data1 was given up")
}

func TestDirectoriesMayBeAddedReorderedAndShared(t *testing.T) {
	root, config := stored(t)
	config.DataDirs = []string{filepath.Join(root, "new"), config.DataDirs[1], config.DataDirs[0]}
	config.CheckpointDir = config.DataDirs[0]
	c := mustOpen(t, config)
	fill(t, c, 200, 300, 20)
	must(t, c.Close())
	wantBodies(t, drain(t, mustOpen(t, config)), numbered(0, 300))
}

func TestEncryptionCoversBodiesHeadersAndCursors(t *testing.T) {
	for _, encryption := range []*Encryption{nil, keys("a")} {
		root := t.TempDir()
		config := configIn(root, 1)
		config.Encryption = encryption
		c := mustOpen(t, config)
		var b abi.Batch
		b.Add([]byte("the body"))
		b.AddHeader([]byte("header key"), []byte("header value"))
		tx := c.Begin()
		must(t, errors.Join(tx.Put(abi.Compact(&b)), tx.SetCursor("the owner", "cursor key", []byte("cursor value")), tx.Commit(t.Context()), c.Close()))
		plain := encryption == nil
		wantOnDisk(t, root, map[string]bool{"the body": plain, "header key": plain, "header value": plain, "the owner": plain, "cursor key": plain})
		wantOnDisk(t, config.CheckpointDir, map[string]bool{"cursor value": plain})
	}
}

func TestKeysRotate(t *testing.T) {
	root := t.TempDir()
	config := configIn(root, 2)
	for i, encryption := range []*Encryption{nil, keys("a"), keys("b", "a")} {
		config.Encryption = encryption
		c := mustOpen(t, config)
		fill(t, c, 10*i, 10*i+10, 5)
		must(t, c.Close())
	}
	c := mustOpen(t, config)
	wantBodies(t, consume(t, c, 20, 7), numbered(0, 20))
	must(t, c.Close())
	wantOnDisk(t, root, map[string]bool{"event 0000": false})
	config.Encryption = keys("b") // the old key's events are gone, and so is the need for it
	wantBodies(t, drain(t, mustOpen(t, config)), numbered(20, 30))
}

func TestToolsOnlyRead(t *testing.T) {
	root, config := stored(t)
	c := mustOpen(t, config)
	consume(t, c, 25, 25)
	must(t, c.Close())
	before := tree(t, root)
	var dumped []string
	dump := func(config Config, progress Progress) (*Report, error) {
		return Dump(config, func(b *abi.Batch) error { dumped = append(dumped, channeltest.Bodies(b)...); return nil }, progress)
	}
	for _, tool := range []func(Config, Progress) (*Report, error){Inspect, Verify, dump, Repair} {
		var done, total int64
		report, err := tool(config, func(d, t int64) { done, total = d, t })
		must(t, err)
		want := c.Stats()
		if !report.Sound() || report.ID != want.ID || report.Events != 175 || report.Bytes != want.Bytes || !report.Oldest.Equal(want.Oldest) ||
			report.Cursors["source"] != 1 || report.Files[0].Key != "a" || done != total || done == 0 || !maps.Equal(before, tree(t, root)) {
			t.Fatalf("got %+v after %d of %d bytes, want %+v", report, done, total, want)
		}
		empty := t.TempDir()
		if report, err = tool(configIn(empty, 1), nil); err != nil || report.ID != "" || len(tree(t, empty)) != 1 {
			t.Fatalf("a channel that does not exist gave %+v, %v", report, err)
		}
	}
	wantBodies(t, dumped, numbered(25, 200))
}

func TestRepairKeepsWhatItRemoves(t *testing.T) {
	root := t.TempDir()
	config := configIn(root, 1)
	c := mustOpen(t, config)
	fill(t, c, 0, 30, 10)
	must(t, c.Close())
	path, offset := locate(t, root, "event 000015 .")
	flip(t, path, offset)
	edit(t, path, func(p []byte) []byte { return append(p, "a torn tail"...) })
	report, err := Repair(config, nil)
	if must(t, err); len(report.Damage) != 1 || len(report.Tails) != 1 || report.LostEvents != 10 || report.Events != 20 {
		t.Fatalf("got %+v", report)
	}
	wantOnDisk(t, report.Damage[0].Copy, map[string]bool{"event 000010 .": true, "event 000019 .": true, "event 000020 .": false})
	wantOnDisk(t, report.Tails[0].Copy, map[string]bool{"a torn tail": true})
}
