package report

import (
	"strings"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

// grid is a table of text, which the terminal, HTML and Markdown each draw in
// their own way. The first cell of a row names it.
type grid struct {
	Header []string
	Rows   [][]string
	// Numeric grids align their figures to the right.
	Numeric bool
}

// terminal breaks each heading at its last space, to keep the table narrow.
func (g grid) terminal() string {
	var header table.Row
	for _, heading := range g.Header {
		if i := strings.LastIndex(heading, " "); i >= 0 {
			heading = heading[:i] + "\n" + heading[i+1:]
		}
		header = append(header, heading)
	}
	t := g.writer(printable)
	t.AppendHeader(header)
	t.SetStyle(table.StyleRounded)
	t.Style().Format.Header = text.FormatDefault
	t.Style().Options.SeparateColumns = false
	return t.Render() + "\n"
}

// Markdown is the table as a repository browser reads it.
func (g grid) Markdown() string {
	t := g.writer(markdownCell)
	t.AppendHeader(cells(g.Header, markdownCell))
	return t.RenderMarkdown() + "\n"
}

func (g grid) writer(escape func(string) string) table.Writer {
	t := table.NewWriter()
	for _, row := range g.Rows {
		t.AppendRow(cells(row, escape))
	}
	var columns []table.ColumnConfig
	for number := 2; g.Numeric && number <= len(g.Header); number++ {
		columns = append(columns, table.ColumnConfig{Number: number, Align: text.AlignRight, AlignHeader: text.AlignRight})
	}
	t.SetColumnConfigs(columns)
	return t
}

func cells(row []string, escape func(string) string) table.Row {
	escaped := make(table.Row, len(row))
	for i, cell := range row {
		escaped[i] = escape(cell)
	}
	return escaped
}

// printable puts text on one line and removes control characters. The text may come from a
// saved run or another server, and must not send commands to the terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, s)
}

var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", "&lt;", "&", "&amp;")

// markdownCell escapes text for a table cell. The table library escapes vertical bars
// itself.
func markdownCell(s string) string { return markdownEscaper.Replace(printable(s)) }

// markdownText makes text read as text, and not as markup.
func markdownText(s string) string { return strings.ReplaceAll(markdownCell(s), "|", `\|`) }
