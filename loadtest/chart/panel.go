package chart

import "math"

// panel is a data area: a box with a scale along each side.
type panel struct {
	box
	across, up scale
}

func (p panel) x(v float64) float64 { return p.left + p.across.share(v)*(p.right-p.left) }

// y is a whole pixel, which keeps edges sharp and SVG short.
func (p panel) y(v float64) float64 { return math.Round(p.bottom - p.up.share(v)*(p.bottom-p.top)) }

// grid draws the labels of the vertical axis, and a line at each.
func (f *Figure) grid(p panel) {
	var lines [][]point
	for _, tick := range p.up.ticks {
		y := p.y(tick.Value)
		lines = append(lines, []point{{p.left, y}, {p.right, y}})
		f.write(quietText.anchored(atEnd), point{p.left - 5, y + 4}, tick.Label)
	}
	f.add(solid, hairline, 1, lines...)
}

// baseline draws the bottom edge with the ticks of the horizontal axis.
func (f *Figure) baseline(p panel) {
	y := p.bottom + 0.5
	lines := [][]point{{{p.left, y}, {p.right, y}}}
	for _, tick := range p.across.ticks {
		x := p.x(tick.Value)
		lines = append(lines, []point{{x, y}, {x, y + 3}})
	}
	f.add(solid, silver, 1, lines...)
}

// tickLabels writes the labels of the horizontal axis, and ends the figure below them.
func (f *Figure) tickLabels(p panel) {
	for _, tick := range p.across.ticks {
		x := min(p.x(tick.Value), f.width-quietText.width(tick.Label)/2)
		f.write(quietText.anchored(atMiddle), point{x, p.bottom + 17}, tick.Label)
	}
	f.height = p.bottom + 24
}
