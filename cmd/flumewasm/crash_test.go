package main_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flumewasm/flumewasm/internal/agenttest"
	"github.com/flumewasm/flumewasm/internal/testtool/loopdisk"
)

// The channel is small, rolls and checkpoints often, so that a crash finds every part at work.
const crashConfig = `
source "spooldir" "in" {
  spool_dir   = "spool"
  settle_time = "0s"
  batch_size  = 70
  channels    = [channel.disk]
}

channel "file" "disk" {
  capacity               = 1000
  data_dirs              = ["one", "two"]
  max_file_size          = "64KiB"
  minimum_required_space = 0
  checkpoint_interval    = "20ms"
}

sink "file" "out" {
  channel    = channel.disk
  batch_size = 50
  path       = "out.log"
}
`

// crashRepeatedly feeds the agent whose config is in dir, and has crash end it at some point of its output.
func crashRepeatedly(t *testing.T, f *agenttest.Folder, dir string, crashes int, settle func(), crash func(*agenttest.Process)) {
	const fileLines, backlog = 900, 600 << 10
	random := rand.New(rand.NewPCG(1, 2))
	if os.Getenv("FLUMEWASM_SOAK") != "" {
		crashes *= 20
	}
	written := func() int {
		info, err := os.Stat(f.Path(dir + "/out.log"))
		if err != nil {
			return 0
		}
		return int(info.Size())
	}
	config, lines, fed, midway := filepath.Join(dir, "agent.hcl"), 0, 0, 0
	f.Write(config, crashConfig)
	for range crashes {
		for ; fed < written()+backlog; lines += fileLines {
			text := channelText(channelLines(lines, lines+fileLines))
			f.Write(fmt.Sprintf("%s/spool/%08d", dir, lines), text)
			fed += len(text)
		}
		settle()
		enough, agent := written()+1+random.IntN(backlog/6), f.Spawn("run", config)
		agenttest.Eventually(t, "output", func() bool { return written() >= enough || agent.Ended() })
		if agent.Ended() || strings.Contains(agent.Log(), "ERROR") {
			t.Fatal("the agent did not recover by itself")
		}
		if crash(agent); written() < fed {
			midway++
		}
	}
	f.Run("run", "--once", config).Succeeds()
	if agenttest.SameLines(t, f.Lines(dir+"/out.log"), channelLines(0, lines)); written() != fed {
		t.Fatal("the output ends in half a line")
	}
	f.Run("channel", "verify", config).Succeeds()
	if t.Logf("%d lines; %d of %d crashes came midway", lines, midway, crashes); midway == 0 {
		t.Fatal("so they proved nothing")
	}
}

func TestCrashByKillGivesEveryLineOnce(t *testing.T) {
	t.Parallel()
	crashRepeatedly(t, agenttest.New(t, ""), "agent", 15, func() {}, (*agenttest.Process).Kill)
}

func TestCrashByPowerCutGivesEveryLineOnce(t *testing.T) {
	t.Parallel()
	disk, f := loopdisk.New(t, 256<<20), agenttest.New(t, "")
	if err := os.Symlink(disk.Dir, f.Path("disk")); err != nil {
		t.Fatal(err)
	}
	crashRepeatedly(t, f, "disk/agent", 8, disk.Remount, func(agent *agenttest.Process) {
		disk.PowerCut()
		agent.Kill()
		disk.Remount()
	})
}
