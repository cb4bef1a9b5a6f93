package chart

import (
	"image/color"
	"math"
	"slices"

	"github.com/stampede/stampede/loadtest/run"
)

// Sizes in pixels.
const (
	minWidth    = 280
	leftMargin  = 48
	rightMargin = 6

	captionHeight  = 29
	requestsHeight = 88
	loadsHeight    = 48
	latencyHeight  = 68

	dotSize = 5
	// A layer thinner than this is easily missed, so it also gets a dot.
	thinLayer = 4
)

// DataEdges gives the pixels at which the time axis of Strips starts and ends.
// Time runs evenly between them.
func DataEdges(width int) (left, right int) {
	return leftMargin, max(width, minWidth) - rightMargin
}

// Strips draws one arm, with a legend but no title or footer: its requests by
// outcome, its origin loads in flight and its latency, on one time axis.
func Strips(arm run.Arm, axes Axes, width int) *Figure {
	left, right := DataEdges(width)
	pixels := float64(right - left)
	span := max(columnSpan(axes.toMS-axes.fromMS, pixels), axes.countMS)
	s := strips{
		Figure:  &Figure{width: float64(right + rightMargin), description: arm.Name + ": " + Headline(arm)},
		arm:     arm,
		columns: merge(axes.bars(arm), axes.countMS, span),
		time:    timeScale(axes.fromMS, axes.toMS, pixels),
	}
	s.height = float64(axes.markRows*markRowHeight) - 10

	caption := "Requests per " + Millis(float64(axes.countMS))
	if span > axes.countMS {
		caption += ", worst of every " + Millis(float64(span))
	}
	requests := s.nextPanel(caption, requestsHeight, axes.requests)
	loads := s.nextPanel("Origin (database) loads in flight", loadsHeight, axes.loads)
	latency := s.nextPanel("Latency, log scale", latencyHeight, axes.latency)

	s.drawRequests(requests)
	hasDots := s.dotRareOutcomes(requests)
	s.drawLoads(loads)
	s.drawLatency(latency)
	for _, p := range []panel{requests, loads, latency} {
		s.hatchUnfinished(p)
		s.baseline(p)
	}
	s.drawMarks(axes.visibleMarks(arm.Marks), axes.markRows, requests, loads, latency)
	s.tickLabels(latency)
	s.legend(s.keys(hasDots), leftMargin)
	return s.Figure
}

// strips is one arm's figure while it is drawn.
type strips struct {
	*Figure
	arm     run.Arm
	columns []column
	time    scale
}

func (s strips) nextPanel(caption string, height float64, up scale) panel {
	top := s.height + captionHeight
	s.write(plainText, point{leftMargin, top - 6}, caption)
	s.height = top + height
	return panel{box{leftMargin, top, s.width - rightMargin, s.height}, s.time, up}
}

func (s strips) drawRequests(p panel) {
	s.grid(p)
	for i, outcome := range run.Outcomes {
		floor := func(c column) float64 { return p.y(float64(sum(c.shown, run.Outcomes[:i]...))) }
		ceiling := func(c column) float64 { return p.y(float64(sum(c.shown, run.Outcomes[:i+1]...))) }
		s.layer(p, outcomeColors[outcome], floor, ceiling)
	}
	s.drawOutdated(p)
}

// worthADot lists the outcomes that may get a dot, the most serious first.
var worthADot = []run.Outcome{run.ServerError, run.GeneratorError, run.Bypass, run.Miss, run.Early, run.Waited, run.Stale}

// dotRareOutcomes marks what is too thin to see, in one row of dots above the bars. An outcome
// that is thin nearly everywhere gets none, unless it is an error: its dots would say nothing.
func (s strips) dotRareOutcomes(p panel) (drewAny bool) {
	var taken []point
	for _, outcome := range worthADot {
		var thin int
		var dots []point
		isThick := func(c column) bool { return p.bottom-p.y(float64(c.shown[outcome])) >= thinLayer }
		for i, c := range s.columns {
			// The thin edge of a burst can be seen as part of it.
			if !c.seen[outcome] || slices.ContainsFunc(s.columns[max(i-1, 0):min(i+2, len(s.columns))], isThick) {
				continue
			}
			thin++
			dot := point{p.middle(c), p.top + 1 + dotSize/2}
			overlaps := func(other point) bool { return math.Abs(other.x-dot.x) < dotSize }
			if !slices.ContainsFunc(dots, overlaps) && !slices.ContainsFunc(taken, overlaps) {
				dots = append(dots, dot)
			}
		}
		isError := outcome == run.ServerError || outcome == run.GeneratorError
		if dots != nil && (isError || thin <= max(len(s.columns)/2, 3)) {
			s.add(dotted, outcomeColors[outcome], dotSize, dots)
			taken = append(taken, dots...)
		}
	}
	return taken != nil
}

// drawOutdated paints the outdated reads over the hits that they were served as. Even one is
// drawn thick enough to see.
func (s strips) drawOutdated(p panel) {
	s.layer(p, magenta, func(column) float64 { return p.bottom }, func(c column) float64 {
		if c.outdated == 0 {
			return p.bottom
		}
		return min(p.y(float64(c.outdated)), p.bottom-2*thinLayer)
	})
}

func (s strips) drawLoads(p panel) {
	if s.arm.Totals.OriginLoads == nil {
		s.write(quietText.anchored(atMiddle), point{(p.left + p.right) / 2, p.bottom - 18}, "unknown: not visible from outside")
		return
	}
	s.grid(p)
	var peak int64
	for _, c := range s.columns {
		peak = max(peak, c.inFlight)
	}
	summary, capacity := "peak "+Number(float64(peak)), float64(s.arm.Workload.DBCapacity)
	if capacity > 0 {
		summary += ", capacity " + Number(capacity)
	}
	s.write(quietText.anchored(atEnd), point{p.right, p.top - 6}, summary)
	s.layer(p, steel, func(column) float64 { return p.bottom }, func(c column) float64 {
		if c.inFlight == 0 {
			return p.bottom
		}
		// One load must stay visible on an axis made for hundreds.
		return min(p.y(float64(c.inFlight)), p.bottom-2)
	})
}

func (s strips) drawLatency(p panel) {
	s.grid(p)
	s.latencyLine(p, steel, func(c column) float64 { return c.p99MS })
	s.latencyLine(p, ink, func(c column) float64 { return c.p50MS })
	const keyWidth = 46
	s.key(key{"p50", lineSwatch, ink}, point{p.right - 2*keyWidth + 8, p.top - 6})
	s.key(key{"p99", lineSwatch, steel}, point{p.right - keyWidth + 8, p.top - 6})
}

// latencyLine breaks where no request was due; a lone value becomes a dot.
func (s strips) latencyLine(p panel, c color.NRGBA, ms func(column) float64) {
	var lines, lone [][]point
	for _, stretch := range stretches(s.columns, func(c column) bool { return ms(c) > 0 }) {
		var line []point
		for _, c := range stretch {
			line = extend(line, point{p.middle(c), p.y(ms(c))})
		}
		if len(line) == 1 {
			lone = append(lone, line)
		} else {
			lines = append(lines, line)
		}
	}
	s.add(solid, c, 1, lines...)
	s.add(dotted, c, 3, lone...)
}

// hatchUnfinished draws a pale hatching over the buckets whose figures may still change.
func (s strips) hatchUnfinished(p panel) {
	for _, stretch := range stretches(s.columns, func(c column) bool { return c.unfinished }) {
		s.hatch(box{p.x(float64(stretch[0].startMS)), p.top, p.x(float64(stretch[len(stretch)-1].endMS)), p.bottom})
	}
}

// layer fills the space between two heights, with one outline for each stretch.
func (s strips) layer(p panel, c color.NRGBA, floor, ceiling func(column) float64) {
	var outlines [][]point
	for _, stretch := range stretches(s.columns, func(c column) bool { return ceiling(c) < floor(c) }) {
		back := p.steps(stretch, floor)
		slices.Reverse(back)
		outlines = append(outlines, append(p.steps(stretch, ceiling), back...))
	}
	s.fill(c, outlines...)
}

func (p panel) steps(columns []column, y func(column) float64) []point {
	var path []point
	for _, c := range columns {
		height := y(c)
		path = extend(path, point{p.x(float64(c.startMS)), height})
		path = extend(path, point{p.x(float64(c.endMS)), height})
	}
	return path
}

func (p panel) middle(c column) float64 { return p.x(float64(c.startMS+c.endMS) / 2) }

// extend adds a point to a path, and keeps a level stretch as one segment.
func extend(path []point, next point) []point {
	if n := len(path); n >= 2 && path[n-2].y == next.y && path[n-1].y == next.y {
		path = path[:n-1]
	}
	return append(path, next)
}
