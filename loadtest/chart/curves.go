package chart

import (
	"math"
	"slices"

	"gonum.org/v1/plot"

	"github.com/stampede/stampede/loadtest/finding"
)

const curvesHeight = 190

// Curves draws lines over one x axis. On a log scale, values of zero or less
// lie on the bottom edge.
func Curves(curves finding.Curves, width int) *Figure {
	const fewPoints = 24
	f := titled(curves.Title, width)
	caption := curves.YLabel
	if curves.LogY {
		caption += " (log scale)"
	}
	f.paragraph(quietText, caption)
	f.description += ": " + caption + " over " + curves.XLabel

	p := panel{box: box{leftMargin, f.height + 10, f.width - rightMargin, f.height + 10 + curvesHeight}}
	p.across, p.up = curveScales(curves, (p.right-p.left)/56)
	f.grid(p)
	f.baseline(p)
	var keys []key
	for i, curve := range curves.Curves {
		c := curveColors[i%len(curveColors)]
		keys = append(keys, key{curve.Label, lineSwatch, c})
		var line []point
		for _, v := range finitePoints(curve) {
			line = append(line, point{p.x(v.x), p.y(v.y)})
		}
		f.add(solid, c, 1.75, thin(line))
		if len(line) <= fewPoints {
			f.add(dotted, c, dotSize+1, line)
		}
	}
	f.tickLabels(p)
	f.write(quietText.anchored(atMiddle), point{(p.left + p.right) / 2, f.height + 10}, quietText.shorten(curves.XLabel, p.right-p.left))
	f.height += quietText.lineHeight()
	f.legend(keys, leftMargin)
	return f
}

func finitePoints(curve finding.Curve) []point {
	var points []point
	for i := range min(len(curve.X), len(curve.Y)) {
		if finite(curve.X[i]) && finite(curve.Y[i]) {
			points = append(points, point{curve.X[i], curve.Y[i]})
		}
	}
	return points
}

func curveScales(curves finding.Curves, intervals float64) (across, up scale) {
	var xs, ys []float64
	wholeXs, zeros := true, false
	for _, curve := range curves.Curves {
		for _, p := range finitePoints(curve) {
			xs = append(xs, p.x)
			wholeXs = wholeXs && p.x == math.Trunc(p.x)
			if curves.LogY && p.y <= 0 {
				zeros = true
			} else {
				ys = append(ys, p.y)
			}
		}
	}
	left, right := extent(xs)
	low, high := extent(ys)
	if wholeXs { // There is no tick for half an instance.
		intervals = min(intervals, max(right-left, 1))
	}
	switch {
	case zeros:
		// A log scale has no zero, so its bottom edge, set below every other value, stands for it.
		up = logScale(low/2, high, 6, shortNumber)
		up.ticks = slices.DeleteFunc(up.ticks, func(t plot.Tick) bool { return t.Value == up.min })
		up.ticks = append(up.ticks, plot.Tick{Value: up.min, Label: "0"})
	case curves.LogY:
		up = logScale(low, high, 6, shortNumber)
	default:
		up = linearScale(min(low, 0), high+0.08*math.Abs(high), 6)
	}
	return linearScale(left, right, intervals), up
}

func extent(values []float64) (low, high float64) {
	if len(values) == 0 {
		return 1, 1
	}
	return slices.Min(values), slices.Max(values)
}

// thin drops the points that cannot be seen. In each pixel column it keeps the first, the
// highest, the lowest and the last.
func thin(line []point) []point {
	var kept []point
	for len(line) > 0 {
		highest, lowest, last := 0, 0, 0
		for i := 1; i < len(line) && math.Floor(line[i].x) == math.Floor(line[0].x); i++ {
			if line[i].y < line[highest].y {
				highest = i
			}
			if line[i].y > line[lowest].y {
				lowest = i
			}
			last = i
		}
		for _, i := range slices.Compact([]int{0, min(highest, lowest), max(highest, lowest), last}) {
			kept = extend(kept, line[i])
		}
		line = line[last+1:]
	}
	return kept
}
