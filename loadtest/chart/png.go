package chart

import (
	"cmp"
	"image"
	"image/color"
	"image/png"
	"io"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
)

const (
	pngMargin   = 20
	pngDPI      = 108 // one and a half dots for each pixel of the figure
	paletteSize = 64
)

// PNG renders the figure on white, with a margin and a small palette.
func (f *Figure) PNG(w io.Writer) error {
	width, height := vg.Length(f.width+2*pngMargin), vg.Length(math.Ceil(f.height/2)*2+2*pngMargin)
	canvas := vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(pngDPI))
	// The canvas measures upwards from its bottom edge.
	onCanvas := func(p point) vg.Point {
		return vg.Point{X: vg.Length(p.x + pngMargin), Y: height - vg.Length(p.y+pngMargin)}
	}
	for _, s := range f.shapes {
		s.paint(canvas, onCanvas)
	}
	for _, l := range f.labels {
		start := point{l.at.x - float64(l.style.anchor)*l.style.width(l.text), l.at.y}
		canvas.SetColor(l.style.color)
		canvas.FillString(l.style.face(), onCanvas(start), l.text)
	}
	encoder := png.Encoder{CompressionLevel: png.BestCompression}
	return encoder.Encode(w, f.paletted(canvas.Image().(*image.RGBA)))
}

func (s shape) paint(canvas vg.Canvas, onCanvas func(point) vg.Point) {
	var outline vg.Path
	radius := vg.Length(s.weight / 2)
	for _, path := range s.paths {
		for i, p := range path {
			at := onCanvas(p)
			switch {
			case s.kind == dotted:
				outline.Move(at.Add(vg.Point{X: radius}))
				outline.Arc(at, radius, 0, 2*math.Pi)
			case i == 0:
				outline.Move(at)
			default:
				outline.Line(at)
			}
		}
	}
	canvas.SetColor(s.color)
	canvas.SetLineWidth(vg.Length(s.weight))
	switch s.kind {
	case filled, dotted:
		canvas.Fill(outline)
	case solid:
		canvas.SetLineDash(nil, 0)
		canvas.Stroke(outline)
	case dashed:
		canvas.SetLineDash([]vg.Length{dashOn, dashOff}, 0)
		canvas.Stroke(outline)
	}
}

// paletted maps every pixel to the nearest colour of a palette. It does not dither,
// because that would make the file larger.
func (f *Figure) paletted(full *image.RGBA) *image.Paletted {
	bounds := full.Bounds()
	uses := map[color.RGBA]int{}
	forEachStretch(full, func(c color.RGBA, from, to int) { uses[c] += to - from })

	small := image.NewPaletted(bounds, f.palette(uses))
	nearest := make(map[color.RGBA]uint8, len(uses))
	for c := range uses {
		nearest[c] = uint8(small.Palette.Index(c)) //nolint:gosec // The palette has under 256 colours.
	}
	forEachStretch(full, func(c color.RGBA, from, to int) {
		index := nearest[c]
		for i := from; i < to; i++ {
			small.Pix[i] = index
		}
	})
	return small
}

// forEachStretch visits each run of pixels of one colour. Pixels are numbered in reading
// order.
func forEachStretch(img *image.RGBA, visit func(c color.RGBA, from, to int)) {
	dot := func(i int) [4]uint8 { return [4]uint8(img.Pix[4*i:]) }
	for from, to, end := 0, 0, len(img.Pix)/4; from < end; from = to {
		c := dot(from)
		for to < end && dot(to) == c {
			to++
		}
		visit(color.RGBA{R: c[0], G: c[1], B: c[2], A: c[3]}, from, to)
	}
}

// palette holds the figure's own colours, however rare, and then the
// commonest blends that are not close to a colour it already has.
func (f *Figure) palette(uses map[color.RGBA]int) color.Palette {
	palette := color.Palette{white, ink}
	for _, s := range f.shapes {
		if s.color.A == 0xff && !slices.Contains(palette, color.Color(s.color)) {
			palette = append(palette, s.color)
		}
	}
	commonestFirst := slices.SortedFunc(maps.Keys(uses), func(a, b color.RGBA) int {
		return cmp.Or(uses[b]-uses[a], cmp.Compare(a.R, b.R), cmp.Compare(a.G, b.G), cmp.Compare(a.B, b.B))
	})
	const commonBlends, visibleDifference = 20, 24
	for rank, c := range commonestFirst {
		if len(palette) >= paletteSize {
			break
		}
		if rank < commonBlends || difference(c, palette.Convert(c)) > visibleDifference {
			palette = append(palette, c)
		}
	}
	return palette
}

// difference is the distance between two colours, in steps of one 8-bit channel.
func difference(a, b color.Color) float64 {
	ar, ag, ab, _ := a.RGBA()
	br, bg, bb, _ := b.RGBA()
	return math.Hypot(math.Hypot(float64(ar)-float64(br), float64(ag)-float64(bg)), float64(ab)-float64(bb)) / 0x101
}
