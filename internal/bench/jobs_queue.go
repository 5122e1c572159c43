package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

const (
	deepChannel = `channel "file" "c" {
		capacity = 100000000
		%s
	}
	`
	encryption = `encryption {
		active_key = "k"
		keys       = { k = "key" }
	}`
	firstEvent = "first event s"
)

func queueJobs() []job {
	copied, tenfold := newTask("access", *lines, unchanged), newTask("access", *lines*10, unchanged)
	withKey := func(t *trial, config string) *process {
		t.write("key", strings.Repeat("5a", 32))
		return oneShot(t, config)
	}
	through := func(options string) string {
		return fmt.Sprintf(spooldir+deepChannel+fileSink, "", options, "")
	}
	return []job{{
		name: "encryption", title: "File to file through a file channel, everything synced",
		contenders: []contender{ours("plain", copied, oneShot, through("")), ours("encrypted", copied, withKey, through(encryption))},
		goals:      []goal{{of: "encrypted", figure: wall, rivals: []string{"plain"}, atMost: 1.25}},
	}, {
		name: "restart", title: "A restart after kill -9, with the whole input queued",
		contenders: []contender{{name: "checkpoint", run: restart(copied, true)}, {name: "no checkpoint", run: restart(copied, false)}},
		goals:      []goal{{of: "checkpoint", figure: firstEvent, atMost: 1}, {of: "no checkpoint", figure: firstEvent, atMost: 2}},
	}, {
		name: "backlog", title: "Ten times the input queued, then kill -9, a restart and delivery",
		contenders: []contender{{name: "flumewasm", once: true, run: restart(tenfold, true)}},
		goals:      []goal{{of: "flumewasm", figure: "peak MB filling", atMost: 150}, {of: "flumewasm", figure: memory, atMost: 150}},
	}}
}

// restart fills a channel that has no sink, kills the agent, and times one that has a sink.
func restart(k *task, checkpoint bool) func(*trial) {
	return func(t *trial) {
		const checkpoints = "data/channels/c/checkpoint"
		k.prepare()
		t.offer(k.input)
		config := fmt.Sprintf(spooldir+deepChannel, "", `checkpoint_interval = "1s"`)
		p := daemon(t, config)
		t.until(p, "the channel to fill", func() bool { return t.size("in/*.COMPLETED") > 0 })
		t.pause(1500 * time.Millisecond) // for a checkpoint of it all
		p.kill()
		t.figures["peak MB filling"] = p.peak
		if t.size(checkpoints+"/*") == 0 {
			check(errors.New("no checkpoint was written"))
		}
		if !checkpoint {
			check(os.RemoveAll(t.path(checkpoints)))
		}
		p = oneShot(t, config+fmt.Sprintf(fileSink, ""))
		t.until(p, "the first event", func() bool { return t.size("out.log") > 0 })
		t.figures[firstEvent] = time.Since(p.began).Seconds()
		t.record(k.lines, p.wait(), p)
		k.verify(t)
	}
}
