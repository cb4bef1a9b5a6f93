package chart

import (
	"encoding/xml"
	"fmt"
	"html/template"
	"image/color"
	"math"
	"strconv"
	"strings"
)

// SVG renders the figure as one element that scales to its container. All its
// text is escaped, so a page can include it as it is.
func (f *Figure) SVG() template.HTML {
	var svg strings.Builder
	// Without those fonts a label may be wider than measured; it must not be cut off.
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %g %g" overflow="visible" role="img" aria-label="%s" `+
		`font-family="Liberation Sans,Arial,Helvetica,sans-serif">`, f.width, math.Ceil(f.height), escape(f.description))
	for _, s := range f.shapes {
		fmt.Fprintf(&svg, `<path %s d="%s"/>`, s.attributes(), s.pathData())
	}
	writeLabels(&svg, f.labels)
	svg.WriteString("</svg>")
	return template.HTML(svg.String()) //nolint:gosec // Every piece of text went through escape.
}

// writeLabels groups the labels by style, to state each style once.
func writeLabels(svg *strings.Builder, labels []label) {
	var styles []textStyle
	groups := map[textStyle][]label{}
	for _, l := range labels {
		if groups[l.style] == nil {
			styles = append(styles, l.style)
		}
		groups[l.style] = append(groups[l.style], l)
	}
	for _, style := range styles {
		fmt.Fprintf(svg, "<g %s>", style.attributes())
		for _, l := range groups[style] {
			fmt.Fprintf(svg, `<text x="%.0f" y="%.0f">%s</text>`, l.at.x, l.at.y, escape(l.text))
		}
		svg.WriteString("</g>")
	}
}

func (s textStyle) attributes() string {
	attributes := fmt.Sprintf(`font-size="%g" fill="%s"`, s.size, hex(s.color))
	if s.bold {
		attributes += ` font-weight="bold"`
	}
	switch s.anchor {
	case atMiddle:
		attributes += ` text-anchor="middle"`
	case atEnd:
		attributes += ` text-anchor="end"`
	}
	return attributes
}

func (s shape) attributes() string {
	if s.kind == filled {
		return fmt.Sprintf(`fill="%s"`, hex(s.color))
	}
	stroke := fmt.Sprintf(`fill="none" stroke="%s" stroke-width="%g" `, hex(s.color), s.weight)
	switch s.kind {
	case dashed:
		return stroke + fmt.Sprintf(`stroke-dasharray="%d %d"`, dashOn, dashOff)
	case dotted:
		return stroke + `stroke-linecap="round"`
	default:
		return stroke + `stroke-linejoin="round"`
	}
}

// pathData uses relative moves, which are short. Points are rounded before
// they are subtracted, so that rounding errors do not add up along a path.
func (s shape) pathData() []byte {
	var data []byte
	for _, path := range s.paths {
		var lastX, lastY float64
		for i, p := range path {
			x, y := math.Round(p.x*10), math.Round(p.y*10)
			switch {
			case s.kind == dotted: // a line of no length, with round caps
				data = append(appendCommand(data, 'M', x, y), "h0"...)
			case i == 0:
				data = appendCommand(data, 'M', x, y)
			case y == lastY:
				data = appendCommand(data, 'h', x-lastX)
			case x == lastX:
				data = appendCommand(data, 'v', y-lastY)
			default:
				data = appendCommand(data, 'l', x-lastX, y-lastY)
			}
			lastX, lastY = x, y
		}
	}
	return data
}

func appendCommand(data []byte, command byte, tenths ...float64) []byte {
	data = append(data, command)
	for i, v := range tenths {
		if i > 0 && v >= 0 {
			data = append(data, ' ')
		}
		data = strconv.AppendFloat(data, v/10, 'f', -1, 64)
	}
	return data
}

func hex(c color.NRGBA) string {
	if c.A == 0xff {
		return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B)
	}
	return fmt.Sprintf("#%02x%02x%02x%02x", c.R, c.G, c.B, c.A)
}

func escape(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // A Builder never fails.
	return escaped.String()
}
