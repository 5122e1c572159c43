package admin

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flumewasm/flumewasm/host/internal/stats"
)

func TestTheCauseIsToldFromItsVictims(t *testing.T) {
	now := time.Now()
	backlog := func(s *stats.Status) { s.Channels[0].Events, s.Channels[0].Oldest = 50, now.Add(-time.Minute) }
	taking := func(s *stats.Status) { s.Channels[0].Takes.Last = now.Add(-time.Second) }
	heldBack := func(s *stats.Status) { s.Sources[0].Problem, s.Sources[0].HeldBack = "full", true }
	full := func(s *stats.Status) { heldBack(s); s.Channels[0].Full = true }
	failing := func(s *stats.Status) { s.Sinks[0].Problem = "refused" }
	sinkless := func(s *stats.Status) { s.Sinks = nil }
	standIn := func(s *stats.Status) {
		s.Sinks = append(s.Sinks, stats.SinkStatus{Snapshot: stats.Snapshot{Identity: stats.Identity{ID: "sink.spare"}}, Channel: "queue"})
	}
	const source, channel = "waiting: source.web is held back by channel.queue", "waiting: channel.queue is full"
	type changes = []func(*stats.Status)
	for name, c := range map[string]struct {
		changes changes
		want    []string
	}{
		"idle":                  {},
		"catching up":           {changes{backlog, taking}, nil},
		"just after a restart":  {changes{backlog, func(s *stats.Status) { s.Channels[0].Opened = now }}, nil},
		"an event after a lull": {changes{backlog, func(s *stats.Status) { s.Channels[0].Oldest = now }}, nil},
		"room again":            {changes{heldBack}, nil},
		"kept on purpose":       {changes{backlog, sinkless}, nil},
		"barely keeping up":     {changes{backlog, taking, func(s *stats.Status) { s.Channels[0].Events = 95 }}, []string{"waiting: channel.queue is nearly full"}},
		"a slow sink":           {changes{backlog, taking, full}, []string{source, channel}},
		"a failing sink":        {changes{backlog, full, failing}, []string{"stuck: sink.out is failing", source, channel}},
		"a hung sink":           {changes{backlog}, []string{"stuck: sink.out has delivered nothing for 1m0s", "waiting: channel.queue is backing up"}},
		"failed over":           {changes{backlog, taking, failing, standIn}, []string{"stuck: sink.out is failing"}},
		"no sink":               {changes{backlog, full, sinkless}, []string{"stuck: channel.queue is full and has no sink", source}},
		"a full disk":           {changes{full}, []string{"stuck: channel.queue is empty but has no room, as when its disk is full", source}},
		"a failing source":      {changes{func(s *stats.Status) { s.Sources[0].Problem = "no such folder" }}, []string{"stuck: source.web is failing"}},
		"a fault": {
			changes{backlog, failing, func(s *stats.Status) { s.Channels[0].Fault, s.Sources[0].Problem = errors.New("sync failed"), "closed" }},
			[]string{"stuck: channel.queue has stopped after a fault", source, "waiting: sink.out is held back by channel.queue"},
		},
		"a stuck interceptor": {
			changes{func(s *stats.Status) { s.Sources[0].Problem, s.Sources[0].Stages[0].Problem = "trap", "trap" }},
			[]string{"stuck: source.web/redact is failing", "waiting: source.web is held back by source.web/redact"},
		},
		"a quarantine": {
			changes{func(s *stats.Status) {
				s.Tenants = []stats.TenantStatus{{Snapshot: stats.Snapshot{Identity: stats.Identity{ID: "tenant.acme", Kind: stats.TenantKind}, Problem: "trap"}}}
			}},
			[]string{"stuck: tenant.acme is quarantined"},
		},
	} {
		status := simple(now)
		for _, change := range c.changes {
			change(&status)
		}
		var got []string
		for _, f := range newReport(status, now, false).Findings {
			got = append(got, string(f.State)+": "+f.ID+" "+f.Verdict)
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestFillFollowsTheNearerBound(t *testing.T) {
	c := simple(time.Now()).Channels[0]
	c.Events, c.Bytes = 10, 600
	for byteCapacity, want := range map[int64]float64{0: 0.1, 800: 0.75, 500: 1, 60000: 0.1} {
		if c.ByteCapacity = byteCapacity; c.Fill() != want {
			t.Errorf("with a byte capacity of %d the fill is %v, want %v", byteCapacity, c.Fill(), want)
		}
	}
}
