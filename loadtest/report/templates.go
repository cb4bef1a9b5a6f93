package report

import (
	"embed"
	"html/template"
	"io"
	"strings"
	texttemplate "text/template"

	"github.com/stampede/stampede/loadtest/chart"
	"github.com/stampede/stampede/loadtest/finding"
)

// Stylesheet is the CSS of the reports, for other pages to share.
//
//go:embed assets/report.css
var Stylesheet string

//go:embed assets/*.html assets/*.md.tmpl
var assets embed.FS

// Figures are drawn at these widths. On a page they scale to their column,
// and this one keeps their text legible from a phone to half a desktop.
const (
	pageFigureWidth = 390
	fileFigureWidth = 600
)

var pages = template.Must(template.New("").Funcs(template.FuncMap{
	"stylesheet": func() template.CSS { return template.CSS(Stylesheet) }, //nolint:gosec // Our own embedded file.
	"bars":       func(b finding.Bars) template.HTML { return chart.Bars(b, pageFigureWidth).SVG() },
	"curves":     func(c finding.Curves) template.HTML { return chart.Curves(c, pageFigureWidth).SVG() },
}).ParseFS(assets, "assets/*.html"))

var readme = texttemplate.Must(texttemplate.New("readme.md.tmpl").Funcs(texttemplate.FuncMap{
	"text": markdownText,
	"line": printable,
	"join": strings.Join,
}).ParseFS(assets, "assets/readme.md.tmpl"))

func page(name string, data any) func(io.Writer) error {
	return func(w io.Writer) error { return pages.ExecuteTemplate(w, name, data) }
}
