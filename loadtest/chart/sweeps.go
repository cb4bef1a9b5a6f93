package chart

import (
	"math"
	"slices"

	"gonum.org/v1/plot"
)

// Sweep is hit ratios against one setting of a cache, which lies on a log scale.
type Sweep struct {
	Title, Caption string
	Setting        string // the name of the horizontal axis
	// Values are the settings that were tried, rising, and Names their labels.
	Values []float64
	Names  []string
	Lines  []SweepLine
	// Best is the hit ratio that no setting can pass.
	Best float64
	// Chosen is the recommended setting, or 0.
	Chosen     float64
	ChosenName string
}

// SweepLine has a hit ratio, from 0 to 1, for each of a Sweep's values.
type SweepLine struct {
	Label  string
	Ratios []float64
}

// Sweeps draws sweeps side by side, each of the given width. The title and the footer may be empty.
func Sweeps(title, footer string, width int, sweeps ...Sweep) *Figure {
	const gap = 30
	f := &Figure{width: float64(len(sweeps)*(width+gap) - gap), description: title}
	if title != "" {
		f.paragraph(nameText, title)
		f.height += gap / 2
	}
	top := f.height
	for i, sweep := range sweeps {
		f.place(sweep.draw(width), point{float64(i * (width + gap)), top})
		f.description += " " + sweep.Title + "."
	}
	f.height += gap / 4
	f.paragraph(quietText, footer)
	return f
}

func (s Sweep) draw(width int) *Figure {
	f := titled(s.Title, width)
	f.paragraph(quietText, s.Caption)
	top := f.height + 24
	p := panel{box: box{leftMargin, top, f.width - rightMargin, top + curvesHeight}}
	p.up = steppedScale(0, 1, 0.25, func(v float64) string { return Number(100*v) + "%" })
	p.across = s.scale(p.right - p.left)
	f.grid(p)
	f.baseline(p)
	f.add(dashed, steel, 1.25, []point{{p.left, p.y(s.Best)}, {p.right, p.y(s.Best)}})

	var keys []key
	for i, line := range slices.Backward(s.Lines) { // The first lies on top.
		c := curveColors[1-i%2]
		var points []point
		for j, ratio := range line.Ratios {
			points = append(points, point{p.x(s.Values[j]), p.y(ratio)})
		}
		f.add(solid, c, 1.75, points)
		f.add(dotted, c, dotSize+1, points)
		keys = slices.Insert(keys, 0, key{line.Label, lineSwatch, c})
	}
	if s.Chosen > 0 {
		x, half := p.x(s.Chosen), boldText.width(s.ChosenName)/2
		f.add(solid, ink, 1, []point{{x, p.top - 4}, {x, p.bottom}})
		f.write(boldText.anchored(atMiddle), point{min(max(x, p.left+half), f.width-half), p.top - 9}, s.ChosenName)
	}
	f.tickLabels(p)
	f.write(quietText.anchored(atMiddle), point{(p.left + p.right) / 2, f.height + 10}, s.Setting+" (log scale)")
	f.height += quietText.lineHeight()
	f.legend(append(keys, key{"best possible", dashSwatch, steel}), leftMargin)
	return f
}

// scale labels as many of the values as fit.
func (s Sweep) scale(pixels float64) scale {
	low, high := s.Values[0], s.Values[len(s.Values)-1]
	if s.Chosen > 0 {
		low, high = min(low, s.Chosen), max(high, s.Chosen)
	}
	axis := scale{min: low / 1.3, max: high * 1.3, mapping: plot.LogScale{}}
	free := math.Inf(-1)
	for i, v := range s.Values {
		if x, half := axis.share(v)*pixels, quietText.width(s.Names[i])/2+4; x-half >= free {
			axis.ticks, free = append(axis.ticks, plot.Tick{Value: v, Label: s.Names[i]}), x+half
		}
	}
	return axis
}
