package chart

import (
	"image/color"
	"strings"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
)

// anchor is the share of a label's width that lies left of its position.
type anchor float64

const (
	atStart  anchor = 0
	atMiddle anchor = 0.5
	atEnd    anchor = 1
)

type textStyle struct {
	size   float64
	color  color.NRGBA
	bold   bool
	anchor anchor
}

var (
	nameText  = textStyle{size: 17, color: ink, bold: true}
	titleText = textStyle{size: 14, color: ink, bold: true}
	leadText  = textStyle{size: 14, color: ink}
	plainText = textStyle{size: 12, color: ink}
	boldText  = textStyle{size: 12, color: ink, bold: true}
	quietText = textStyle{size: 12, color: slate}
	alertText = textStyle{size: 12, color: vermilion, bold: true}
)

func (s textStyle) anchored(a anchor) textStyle {
	s.anchor = a
	return s
}

func (s textStyle) lineHeight() float64 { return s.size + 5 }

// face is Liberation Sans, which has the widths of Arial and Helvetica, so
// text measured here also fits in a browser.
func (s textStyle) face() font.Face {
	sans := font.Font{Typeface: "Liberation", Variant: "Sans"}
	if s.bold {
		sans.Weight = xfont.WeightBold
	}
	return plot.DefaultTextHandler.Cache().Lookup(sans, font.Length(s.size))
}

func (s textStyle) width(text string) float64 {
	face := s.face()
	return float64(face.Width(text))
}

// shorten cuts text that is wider than room, and ends it with an ellipsis.
func (s textStyle) shorten(text string, room float64) string {
	if s.width(text) <= room {
		return text
	}
	used := s.width("…")
	for i, r := range text {
		if used += s.width(string(r)); used > room {
			return text[:i] + "…"
		}
	}
	return text
}

// wrap breaks text at spaces into lines no wider than room.
func (s textStyle) wrap(text string, room float64) []string {
	var lines []string
	for _, word := range strings.Fields(text) {
		if last := len(lines) - 1; last >= 0 && s.width(lines[last]+" "+word) <= room {
			lines[last] += " " + word
		} else {
			lines = append(lines, s.shorten(word, room))
		}
	}
	return lines
}
