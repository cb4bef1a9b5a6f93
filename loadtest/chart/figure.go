// Package chart draws runs and findings. Each chart is laid out once, as a
// Figure, which renders as PNG for files and as SVG for the report and the
// live page.
package chart

import "image/color"

// Figure is a finished picture. It is measured in pixels from its top left
// corner, and its labels lie over its shapes.
type Figure struct {
	width, height float64
	description   string // for readers who cannot see it
	shapes        []shape
	labels        []label
}

type point struct{ x, y float64 }

// box is an upright rectangle.
type box struct{ left, top, right, bottom float64 }

func (b box) corners() []point {
	return []point{{b.left, b.top}, {b.right, b.top}, {b.right, b.bottom}, {b.left, b.bottom}}
}

type shapeKind int

const (
	filled shapeKind = iota
	solid
	dashed
	dotted // a dot at every point
)

// shape holds many paths of one style, so that they become one SVG element.
type shape struct {
	kind   shapeKind
	color  color.NRGBA
	weight float64 // the width of a line or a dot
	paths  [][]point
}

// The lengths of the stroke and the gap of a dashed line.
const dashOn, dashOff = 4, 3

// label is one line of text; at is on its baseline.
type label struct {
	text  string
	at    point
	style textStyle
}

func (f *Figure) fill(c color.NRGBA, outlines ...[]point) {
	f.add(filled, c, 0, outlines...)
}

func (f *Figure) add(kind shapeKind, c color.NRGBA, weight float64, paths ...[]point) {
	if len(paths) > 0 {
		f.shapes = append(f.shapes, shape{kind, c, weight, paths})
	}
}

func (f *Figure) write(style textStyle, at point, text string) {
	f.labels = append(f.labels, label{text, at, style})
}

// paragraph wraps text to the figure's width and appends it at the bottom.
func (f *Figure) paragraph(style textStyle, text string) {
	for _, line := range style.wrap(text, f.width) {
		f.write(style, point{0, f.height + style.size}, line)
		f.height += style.lineHeight()
	}
}

// place copies part into f with its corner at the given point, and makes f
// tall enough for it.
func (f *Figure) place(part *Figure, corner point) {
	move := func(p point) point { return point{p.x + corner.x, p.y + corner.y} }
	for _, s := range part.shapes {
		paths := make([][]point, len(s.paths))
		for i, path := range s.paths {
			for _, p := range path {
				paths[i] = append(paths[i], move(p))
			}
		}
		f.add(s.kind, s.color, s.weight, paths...)
	}
	for _, l := range part.labels {
		f.write(l.style, move(l.at), l.text)
	}
	f.height = max(f.height, corner.y+part.height)
}
