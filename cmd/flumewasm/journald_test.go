package main_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/flumewasm/flumewasm/internal/agenttest"
	"github.com/flumewasm/flumewasm/internal/testtool"
)

// journalFolder has a real journal of its own.
type journalFolder struct {
	*agenttest.Folder
	t *testing.T
}

func newJournalFolder(t *testing.T, options string) journalFolder {
	testtool.Need(t, "journalctl")
	f := agenttest.New(t, strings.Replace(netScreen, "memory", "file", 1)+
		"source \"journald\" \"in\" {\nchannels = [channel.c]\njournal_dir = \"journal\"\n"+options+"\n}\n")
	f.Mkdir("journal")
	return journalFolder{f, t}
}

func (f journalFolder) log(boot int, unit string, messages ...string) {
	var export []byte
	for _, message := range messages {
		now := time.Now().UnixMicro()
		export = fmt.Appendf(export, "__REALTIME_TIMESTAMP=%d\n__MONOTONIC_TIMESTAMP=%[1]d\n_BOOT_ID=%032d\n_SYSTEMD_UNIT=%s.service\n"+
			"_HOSTNAME=web1\nPRIORITY=4\nSYSLOG_IDENTIFIER=%[3]s\n_PID=7\n_UID=33\nMESSAGE\n", now, boot, unit)
		export = append(binary.LittleEndian.AppendUint64(export, uint64(len(message))), message+"\n\n"...)
	}
	netRun(f.t, f.Folder, string(export), "/lib/systemd/systemd-journal-remote", "--output", f.Path("journal/test.journal"), "-")
}

func TestJournaldResumesAfterItsCursor(t *testing.T) {
	t.Parallel()
	f := newJournalFolder(t, "units = [\"shop\"]\nfields = [\"_UID\"]")
	long := strings.Repeat("x", 100_000)
	f.log(1, "shop", "two\nlines \x1b", long)
	f.log(1, "other", "filtered")
	f.log(2, "shop", "next boot")
	const rest = "|web1|4|shop|7|shop.service|33"
	agent := f.Start()
	agenttest.SameLines(t, netFields(netEvents(t, agent, 3), "host", "Severity", "app_name", "proc_id", "unit", "_UID"),
		[]string{"two\nlines \x1b" + rest, long + rest, "next boot" + rest})
	f.log(3, "shop", "followed")
	agenttest.SameLines(t, netFields(netEvents(t, agent, 4))[3:], []string{"followed"})
	agent.Stop()

	many := netNumbered("while down ", 5000)
	f.log(3, "shop", many...)
	agenttest.SameLines(t, netFields(netEvents(t, f.Once(), 1)), many)
	agenttest.SameLines(t, netFields(netEvents(t, f.Once(), 0)), nil)

	// The cursor's own entry is now filtered out, and the next must not be taken for it.
	f.log(3, "other", "first of another unit")
	f.Write("agent.hcl", strings.Replace(f.Read("agent.hcl"), `"shop"`, `"other"`, 1))
	agenttest.SameLines(t, netFields(netEvents(t, f.Once(), 0)), []string{"first of another unit"})
}

func TestJournaldReadsEarlierBootsOfTheMachinesOwnJournal(t *testing.T) {
	t.Parallel()
	f := newJournalFolder(t, "")
	f.Write("agent.hcl", strings.Replace(f.Read("agent.hcl"), `journal_dir = "journal"`, `journalctl = "./own"`, 1))
	if err := os.WriteFile(f.Path("own"), []byte("#!/bin/sh\nexec journalctl --directory=journal \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	f.log(1, "shop", "before the reboot")
	f.log(2, "shop", "after it")
	agent := f.Start()
	netEvents(t, agent, 2)
	f.log(2, "shop", "followed")
	agenttest.SameLines(t, netFields(netEvents(t, agent, 3)), []string{"before the reboot", "after it", "followed"})
}

func TestJournaldSkipsToTheEndOnlyOnce(t *testing.T) {
	t.Parallel()
	f := newJournalFolder(t, "skip_to_end = true")
	f.log(1, "shop", "old")
	agenttest.SameLines(t, netFields(netEvents(t, f.Once(), 0)), nil)
	f.log(1, "shop", "new")
	agenttest.SameLines(t, netFields(netEvents(t, f.Once(), 0)), []string{"new"})
}

func TestJournaldSaysWhyJournalctlFails(t *testing.T) {
	t.Parallel()
	f := newJournalFolder(t, "matches = [\"+\"]\nbackoff = \"1ms\"")
	f.log(1, "shop", "a")
	f.Run("run", "--once").Fails("journalctl ended with exit status 1", "can only be used between terms")
}
