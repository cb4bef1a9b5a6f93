package chart

import (
	"slices"
	"strings"

	"github.com/stampede/stampede/loadtest/run"
)

const (
	columnGap = 32
	rowGap    = 24
)

// Comparison draws arms of a run in a grid on the given axes: each under its
// name and Headline, and all above one footer. One arm fills the whole width.
func Comparison(measured *run.Run, axes Axes, arms ...run.Arm) *Figure {
	columns, width := gridFor(len(arms))
	f := &Figure{width: float64(columns*(width+columnGap) - columnGap)}
	var descriptions []string
	for row := range slices.Chunk(arms, columns) {
		left := func(i int) float64 { return float64(i * (width + columnGap)) }
		// All headings come first, so that the strips start level however they wrap.
		top := f.height
		if top > 0 {
			top += rowGap
		}
		for i, arm := range row {
			f.place(heading(arm, width), point{left(i), top})
		}
		top = f.height
		for i, arm := range row {
			strips := Strips(arm, axes, width)
			f.place(strips, point{left(i), top})
			descriptions = append(descriptions, strips.description)
		}
	}
	f.description = strings.Join(descriptions, ". ")
	return f.WithFooter(measured, arms...)
}

func gridFor(arms int) (columns, width int) {
	switch arms {
	case 0, 1:
		return 1, 720
	case 2, 4:
		return 2, 504
	default:
		return 3, 400
	}
}

func heading(arm run.Arm, width int) *Figure {
	f := &Figure{width: float64(width)}
	f.paragraph(nameText, arm.Name)
	f.paragraph(leadText, Headline(arm))
	return f
}
