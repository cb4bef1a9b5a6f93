package chart

import (
	"cmp"
	"slices"

	"github.com/stampede/stampede/loadtest/run"
)

const (
	maxMarkRows   = 3
	markRowHeight = 14
)

// visibleMarks are those that touch the window, in order of time.
func (a Axes) visibleMarks(marks []run.Mark) []run.Mark {
	visible := slices.DeleteFunc(slices.Clone(marks), func(m run.Mark) bool {
		return m.StartMS > a.toMS || max(m.StartMS, m.EndMS) < a.fromMS
	})
	slices.SortStableFunc(visible, func(a, b run.Mark) int { return cmp.Compare(a.StartMS, b.StartMS) })
	return visible
}

// drawMarks shades each band through all panels and labels it above them.
// Where labels crowd, the latest marks keep theirs.
func (f *Figure) drawMarks(marks []run.Mark, rows int, panels ...panel) {
	first, last := panels[0], panels[len(panels)-1]
	freeUntil := slices.Repeat([]float64{f.width}, rows)
	var edges [][]point
	for _, m := range slices.Backward(marks) {
		from, to := first.x(float64(m.StartMS)), first.x(float64(max(m.StartMS, m.EndMS)))
		text := boldText.shorten(m.Label, first.right-first.left)
		width := boldText.width(text)
		x := min(from+4, first.right-width)
		top := first.top
		if row := slices.IndexFunc(freeUntil, func(free float64) bool { return x+width <= free }); row >= 0 {
			freeUntil[row] = x - 8
			top = float64((rows - 1 - row) * markRowHeight)
			f.write(boldText, point{x, top + 11}, text)
		}
		for _, edge := range slices.Compact([]float64{from, to}) {
			for _, p := range panels {
				edges = append(edges, []point{{edge, p.top}, {edge, p.bottom}})
			}
		}
		// An instant is a thin band, which leads up to its label. The shade goes under
		// the data, whose colours it would otherwise change.
		band := box{from - 1, top, to + 1, last.bottom}
		f.shapes = slices.Insert(f.shapes, 0, shape{kind: filled, color: markShade, paths: [][]point{band.corners()}})
	}
	f.add(dashed, ink, 1, edges...)
}
