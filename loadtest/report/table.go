package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/stampede/stampede/loadtest/chart"
	"github.com/stampede/stampede/loadtest/run"
)

const terminalWidth = 80

// Table prints the comparison of a run's arms for a terminal, and below it
// what a reader must know to trust the figures.
func Table(w io.Writer, measured *run.Run) {
	out := armsGrid(measured.Arms).terminal()
	for _, note := range notes(measured) {
		out += paragraph(note)
	}
	_, _ = fmt.Fprint(w, out) // The figures are saved whether or not anybody reads this.
}

func paragraph(s string) string {
	var wrapped strings.Builder
	for line := range strings.Lines(text.WrapSoft(printable(s), terminalWidth)) {
		wrapped.WriteString(strings.TrimSpace(line) + "\n") // WrapSoft pads its lines.
	}
	return wrapped.String()
}

// column is one figure of the comparison, in every format.
type column struct {
	heading string
	cell    func(run.Totals) string
	// shownFor, if set, hides the column unless some arm needs it.
	shownFor func(run.Arm) bool
}

var columns = []column{
	{"Answers per s", func(t run.Totals) string { return chart.Number(t.Rate) }, isClosedLoop},
	{"Origin loads", func(t run.Totals) string { return count(t.OriginLoads) }, nil},
	{"Peak loads", func(t run.Totals) string { return count(t.PeakLoads) }, nil},
	{"Requests waited", func(t run.Totals) string { return count(t.Waited) }, nil},
	{"Steady p50", func(t run.Totals) string { return latency(t.Steady, t.Steady.P50MS) }, nil},
	{"Steady p99", func(t run.Totals) string { return latency(t.Steady, t.Steady.P99MS) }, nil},
	{"Errors", func(t run.Totals) string { return count(new(t.Outcomes[run.ServerError])) }, nil},
	{"Outdated reads", func(t run.Totals) string { return count(t.OutdatedReads) }, hasWrites},
	{"Oldest outdated", func(t run.Totals) string { return chart.Millis(t.OutdatedAgeMS) }, hasOutsideWrites},
	{"Write p50", func(t run.Totals) string { return latency(t.Writes, t.Writes.P50MS) }, hasWrites},
}

func isClosedLoop(arm run.Arm) bool { return arm.Workload.Clients > 0 }

func hasOutsideWrites(arm run.Arm) bool { return arm.Workload.OutsideWrites > 0 }

func hasWrites(arm run.Arm) bool {
	return arm.Workload.Writes > 0 || arm.Totals.Outcomes[run.Write] > 0
}

func armsGrid(arms []run.Arm) grid {
	g := grid{Header: []string{"Arm"}, Numeric: true}
	for _, arm := range arms {
		g.Rows = append(g.Rows, []string{arm.Name})
	}
	for _, c := range columns {
		if c.shownFor != nil && !slices.ContainsFunc(arms, c.shownFor) {
			continue
		}
		g.Header = append(g.Header, c.heading)
		for i, arm := range arms {
			g.Rows[i] = append(g.Rows[i], c.cell(arm.Totals))
		}
	}
	return g
}

func count(n *int64) string {
	if n == nil {
		return run.Unknown
	}
	return chart.Number(float64(*n))
}

// latency is a dash where there was no request to measure.
func latency(of run.Latency, ms float64) string {
	if of.Count == 0 {
		return "–"
	}
	return chart.Millis(ms)
}
