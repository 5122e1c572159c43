package cli

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/flumewasm/flumewasm/host/internal/admin"
	"github.com/flumewasm/flumewasm/host/internal/plugin"
	"github.com/flumewasm/flumewasm/host/internal/stats"
)

// frame is one screen of top. Its text is safe to print.
type frame struct {
	head []line // stays in place
	rows []line // scroll
}

type line struct {
	text  string
	state admin.State
}

const maxFindings = 5

func newFrame(before, now *admin.Report) (f frame) {
	say := func(state admin.State, text string) { f.head = append(f.head, line{plugin.Printable(text), state}) }
	if now.Phase == stats.Running {
		say(admin.OK, fmt.Sprintf("flumewasm on %s, up %v", now.Host, now.Time.Sub(now.Started).Round(time.Second)))
	} else {
		say(admin.Waiting, fmt.Sprintf("flumewasm on %s is %s", now.Host, now.Phase))
	}
	if now.StaleConfig {
		say(admin.Waiting, "The last reload failed, so an older config is running.")
	}
	for _, finding := range now.Findings[:min(len(now.Findings), maxFindings)] {
		text := finding.ID + " " + finding.Verdict
		if finding.State == admin.Stuck && finding.Problem != "" {
			text += ": " + finding.Problem
		}
		say(finding.State, text)
	}
	if more := len(now.Findings) - maxFindings; more > 0 {
		say(admin.Waiting, fmt.Sprintf("and %d more", more))
	}
	say(admin.OK, "")
	table := topTable(before, now)
	f.head, f.rows = append(f.head, table[0]), table[1:]
	return f
}

func topTable(before, now *admin.Report) (lines []line) {
	old := map[string]*admin.Node{}
	if before.Started.Equal(now.Started) && now.Time.After(before.Time) {
		for _, n := range before.Nodes() {
			old[n.ID] = n
		}
	}
	var text strings.Builder
	table, states := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0), []admin.State{admin.OK}
	row := func(cells ...string) {
		for i, width := range []int{0, 0, 5, 5, 6, 4, 6, 6, 5, 4, 7} {
			fmt.Fprintf(table, "%*s\t", width, plugin.Printable(cells[i]))
		}
		fmt.Fprintln(table)
	}
	row("COMPONENT", "STATE", "IN/S", "OUT/S", "QUEUED", "FILL", "OLDEST", "ERRORS", "ASIDE", "CPU", "MEMORY")
	for _, n := range now.Nodes() {
		row(topCells(n, old[n.ID], now.Time.Sub(before.Time))...)
		states = append(states, n.State)
	}
	_ = table.Flush() // into memory
	for i, text := range slices.Collect(strings.Lines(text.String())) {
		lines = append(lines, line{strings.TrimRight(text, " \n"), states[i]})
	}
	return lines
}

func topCells(n, old *admin.Node, elapsed time.Duration) []string {
	name, state, in, out, cpu := n.ID, string(n.State), "-", "-", "-"
	if _, stage, ok := strings.Cut(n.ID, "/"); ok {
		name = "  " + stage
	}
	if n.State == admin.Stuck {
		state = "STUCK"
	}
	if old != nil {
		rate := func(now, before int64) float64 { return float64(max(now-before, 0)) / elapsed.Seconds() }
		in, out, cpu = brief(rate(n.In, old.In)), brief(rate(n.Out, old.Out)), percent(rate(int64(n.Busy), int64(old.Busy))/1e9)
	}
	failures, aside := brief(float64(n.Failures)), brief(float64(n.Dropped+n.DeadLettered+n.Skipped))
	if q := n.Queue; q != nil {
		return []string{name, state, in, out, brief(float64(q.Events)), percent(q.Fill), briefAge(q.Age), failures, aside, "", ""}
	}
	return []string{name, state, in, out, "", "", "", failures, aside, cpu, humanize.IBytes(uint64(n.Memory))}
}

// brief has three digits at most.
func brief(n float64) string {
	if n < 999.5 {
		return fmt.Sprint(math.Round(n))
	}
	prefixes := "kMGTPE"
	for n /= 1000; n >= 999.5 && len(prefixes) > 1; n /= 1000 {
		prefixes = prefixes[1:]
	}
	return fmt.Sprintf("%.3g%c", n, prefixes[0])
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func briefAge(age time.Duration) string {
	switch {
	case age < 2*time.Minute:
		return fmt.Sprintf("%ds", int(age.Seconds()))
	case age < 2*time.Hour:
		return fmt.Sprintf("%dm", int(age.Minutes()))
	}
	return fmt.Sprintf("%dh", int(age.Hours()))
}

func (f frame) plain() string {
	var text strings.Builder
	for _, l := range slices.Concat(f.head, f.rows) {
		text.WriteString(l.text + "\n")
	}
	return text.String()
}

var stateColors = map[admin.State]string{admin.Stuck: "\x1b[1;31m", admin.Waiting: "\x1b[33m"}

// screen returns the lines that fit, and the nearest offset into the rows that is possible.
func (f frame) screen(width, height, offset int, color bool) (lines []string, _ int) {
	shown, room := slices.Concat(f.head, f.rows), max(height-len(f.head)-1, 1)
	if len(shown) > height && len(f.rows) > room {
		offset = min(max(offset, 0), len(f.rows)-room)
		place := line{text: fmt.Sprintf("rows %d to %d of %d; j and k scroll", offset+1, offset+room, len(f.rows))}
		shown = slices.Concat(f.head, f.rows[offset:offset+room], []line{place})
	} else {
		offset = 0
	}
	for _, l := range shown[:min(len(shown), height)] {
		text := fmt.Sprintf("%.*s", width, l.text)
		if code := stateColors[l.state]; color && code != "" {
			text = code + text + "\x1b[m"
		}
		lines = append(lines, text)
	}
	return lines, offset
}
