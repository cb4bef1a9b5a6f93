package chart

import (
	"strings"

	"github.com/stampede/stampede/loadtest/finding"
)

// Bars draws horizontal bars from zero. Each has its label above it, where a
// long one fits on a phone too, and its value at its end.
func Bars(bars finding.Bars, width int) *Figure {
	const thickness, gap = 16, 10
	f := titled(bars.Title, width)
	f.paragraph(quietText, bars.Unit)

	var longest, valueRoom float64
	var values []string
	for _, bar := range bars.Bars {
		longest = max(longest, barLength(bar))
		valueRoom = max(valueRoom, boldText.width(Number(bar.Value))+gap)
		values = append(values, bar.Label+" "+Number(bar.Value))
	}
	f.description += " (" + bars.Unit + "): " + strings.Join(values, ", ")

	var outlines [][]point
	for _, bar := range bars.Bars {
		f.height += gap
		f.paragraph(plainText, bar.Label)
		end := 1.0 // Zero still shows where its bar would start.
		if longest > 0 {
			end = max(end, barLength(bar)/longest*(f.width-valueRoom))
		}
		outlines = append(outlines, box{0, f.height, end, f.height + thickness}.corners())
		f.write(boldText, point{end + gap/2, f.height + 12}, Number(bar.Value))
		f.height += thickness
	}
	f.fill(blue, outlines...)
	return f
}

func barLength(bar finding.Bar) float64 {
	if !finite(bar.Value) {
		return 0
	}
	return max(bar.Value, 0)
}

func titled(title string, width int) *Figure {
	f := &Figure{width: float64(max(width, minWidth)), description: title}
	f.paragraph(titleText, title)
	return f
}
