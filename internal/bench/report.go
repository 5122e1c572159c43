package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// figures are a trial's measurements, by the heading of their column.
type figures map[string]float64

const (
	wall   = "wall s"
	cpu    = "CPU s"
	memory = "peak MB"
	rate   = "events/s"
)

type result struct {
	job
	samples map[string][]figures // by contender
	absent  map[string]string    // why a contender has none
}

// median is NaN for what was not measured.
func (r result) median(contender, figure string) float64 {
	var values []float64
	for _, sample := range r.samples[contender] {
		if value, ok := sample[figure]; ok {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return math.NaN()
	}
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}

// A goal bounds a contender's figure or, if there are rivals, its ratio to the best of theirs.
type goal struct {
	of, figure      string
	rivals          []string
	atLeast, atMost float64
}

func (g goal) judge(r result) (what, value, bound, verdict string) {
	what, unit, measured := g.of+": "+g.figure, "", r.median(g.of, g.figure)
	if len(g.rivals) > 0 {
		var theirs []float64
		for _, rival := range g.rivals {
			theirs = append(theirs, r.median(rival, g.figure))
		}
		best := slices.Min(theirs)
		if g.figure == rate {
			best = slices.Max(theirs)
		}
		what, unit, measured = what+" against "+strings.Join(g.rivals, " and "), "x", measured/best
	}
	bound, met := fmt.Sprint("at most ", humanize.Commaf(g.atMost), unit), measured <= g.atMost
	if g.atLeast > 0 {
		bound, met = fmt.Sprint("at least ", humanize.Commaf(g.atLeast), unit), measured >= g.atLeast
	}
	switch {
	case math.IsNaN(measured):
		return what, "", bound, "not measured"
	case met:
		return what, number(measured) + unit, bound, "met"
	}
	return what, number(measured) + unit, bound, "**missed**"
}

func number(value float64) string {
	switch {
	case math.IsNaN(value):
		return ""
	case value >= 20:
		return humanize.Comma(int64(math.Round(value)))
	}
	return fmt.Sprintf("%.2f", value)
}

func row(w io.Writer, cells ...string) { fmt.Fprintln(w, "| "+strings.Join(cells, " | ")+" |") }

func heading(w io.Writer, title string, cells ...string) {
	fmt.Fprintf(w, "\n### %s\n\n", title)
	row(w, cells...)
	fmt.Fprintln(w, strings.Repeat("|---", len(cells))+"|")
}

func (r result) print(w io.Writer) {
	var columns []string
	for _, samples := range r.samples {
		for _, sample := range samples {
			for figure := range sample {
				columns = append(columns, figure)
			}
		}
	}
	slices.Sort(columns)
	first := []string{memory, cpu, wall} // from right to left
	slices.SortStableFunc(columns, func(a, b string) int { return slices.Index(first, b) - slices.Index(first, a) })
	columns = slices.Compact(columns)
	heading(w, r.name+": "+r.title, append([]string{""}, columns...)...)
	for _, c := range r.contenders {
		cells := []string{c.name}
		if why := r.absent[c.name]; why != "" {
			cells[0] += " (" + why + ")"
		} else if c.once && *runs > 1 {
			cells[0] += " (one run)"
		}
		for _, figure := range columns {
			cells = append(cells, number(r.median(c.name, figure)))
		}
		row(w, cells...)
	}
}

func printGoals(w io.Writer, all []result) {
	heading(w, "Goals", "job", "figure", "measured", "goal", "")
	for _, r := range all {
		for _, g := range r.goals {
			what, value, bound, verdict := g.judge(r)
			row(w, r.name, what, value, bound, verdict)
		}
	}
}
