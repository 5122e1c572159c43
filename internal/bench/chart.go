package main

import (
	"fmt"
	"html"
	"math"
)

// drawChart gives each headline job a group of bars of its own scale. It leaves out dd, which is no agent.
func drawChart(all []result) []byte {
	const width, left, longest, step = 760, 190, 440, 24
	var body []byte
	y := 8
	for _, r := range all {
		var shown []contender
		fastest := 0.0
		for _, c := range r.contenders {
			if value := r.median(c.name, rate); r.headline && c.needs != "dd" && !math.IsNaN(value) {
				shown, fastest = append(shown, c), max(fastest, value)
			}
		}
		if len(shown) == 0 {
			continue
		}
		y += step
		body = fmt.Appendf(body, `<text x="16" y="%d" font-weight="600">%s</text>`+"\n", y, html.EscapeString(r.title))
		for _, c := range shown {
			y += step
			value, colour := r.median(c.name, rate), "#654ff0"
			if c.needs != "" {
				colour = "#afb8c1"
			}
			length := max(1, value/fastest*longest)
			body = fmt.Appendf(body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, y, html.EscapeString(c.name))
			body = fmt.Appendf(body, `<rect x="%d" y="%d" width="%.0f" height="17" rx="2" fill="%s"/>`, left, y-13, length, colour)
			body = fmt.Appendf(body, `<text x="%.0f" y="%d">%.2f M events/s</text>`+"\n", left+length+8, y, value/1e6)
		}
		y += step / 2
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>Events a second; longer is better</title>
<rect width="100%%" height="100%%" rx="6" fill="#fff"/>
%s</svg>
`, width, y+8, body)
}
