package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/stampede/stampede/loadtest/chart"
	"github.com/stampede/stampede/loadtest/run"
)

const terminalWidth = 80

// Table prints the comparison of a run's arms for a terminal, and below it
// what a reader must know to trust the figures. A ranking comes before both.
func Table(w io.Writer, measured *run.Run) {
	out := armsGrid(measured.Arms).terminal()
	if v := verdictOf(measured); v != nil {
		out = "\n" + paragraph(v.Reason) + v.terminalPlaces() + out
	}
	for _, note := range notes(measured) {
		out += paragraph(note)
	}
	for _, finding := range outsideFindings(measured.Arms) {
		out += "\n" + paragraph(finding)
	}
	_, _ = fmt.Fprint(w, out) // The figures are saved whether or not anybody reads this.
}

func paragraph(s string) string { return wrap(s, terminalWidth) }

func wrap(s string, width int) string {
	var wrapped strings.Builder
	for line := range strings.Lines(text.WrapSoft(printable(s), width)) {
		wrapped.WriteString(strings.TrimSpace(line) + "\n") // WrapSoft pads its lines.
	}
	return wrapped.String()
}

// column is one figure of the comparison, in every format.
type column struct {
	heading string
	cell    func(run.Arm) string
	// shownFor, if set, hides the column unless some arm needs it.
	shownFor func(run.Arm) bool
}

var columns = []column{
	{"Answers per s", func(a run.Arm) string { return chart.Number(a.Totals.Rate) }, isClosedLoop},
	{"Requests", func(a run.Arm) string { return count(&a.Totals.Requests) }, isOutside},
	{"Hits", func(a run.Arm) string { return readsThatEnded(a.Totals, fromCache...) }, isOutside},
	{"Misses", func(a run.Arm) string { return readsThatEnded(a.Totals, run.Misses...) }, isOutside},
	{"Hit ratio", hitRatio, isInside},
	{"Origin loads", func(a run.Arm) string { return count(a.Totals.OriginLoads) }, isInside},
	{"Peak loads", func(a run.Arm) string { return count(a.Totals.PeakLoads) }, isInside},
	{"Blocked reads", blockedReads, isInside},
	{"Steady p50", func(a run.Arm) string { return latency(a.Totals.Steady, a.Totals.Steady.P50MS) }, nil},
	{"Steady p99", func(a run.Arm) string { return latency(a.Totals.Steady, a.Totals.Steady.P99MS) }, nil},
	{"Errors", func(a run.Arm) string { return count(new(a.Totals.Outcomes[run.ServerError])) }, nil},
	{"Outdated reads", func(a run.Arm) string { return count(a.Totals.OutdatedReads) }, run.Arm.HasWrites},
	{"Oldest outdated", func(a run.Arm) string { return chart.Millis(a.Totals.OutdatedAgeMS) }, hasOutsideWrites},
	{"Write p50", func(a run.Arm) string { return latency(a.Totals.Writes, a.Totals.Writes.P50MS) }, run.Arm.HasWrites},
	{"Local memory", ofMemory(func(m *run.Memory) string { return humanize.IBytes(uint64(max(m.Bytes, 0))) }), keepsManyKeys},
	{"Evictions", ofMemory(func(m *run.Memory) string { return count(&m.Evictions) }), keepsManyKeys},
}

func keepsManyKeys(arm run.Arm) bool { return arm.Totals.Memory != nil && arm.Workload.Keys > 1 }

// ofMemory gives a dash for an arm without local memory.
func ofMemory(cell func(*run.Memory) string) func(run.Arm) string {
	return func(arm run.Arm) string {
		if arm.Totals.Memory == nil {
			return "–"
		}
		return cell(arm.Totals.Memory)
	}
}

func isClosedLoop(arm run.Arm) bool { return arm.Workload.Clients > 0 }

func hasOutsideWrites(arm run.Arm) bool { return arm.Workload.OutsideWrites > 0 }

// hitRatio counts a failed request as no hit. Otherwise a cache that collapsed would show 100%.
func hitRatio(arm run.Arm) string {
	steady := arm.Steady()
	if steady.Reads == 0 || onlyAgeTells(arm.Totals) {
		return "–"
	}
	return chart.Share(steady.Hits, steady.Reads+steady.Failed)
}

// blockedReads is unknown for an endpoint that never says that a read waited.
func blockedReads(arm run.Arm) string {
	if arm.Totals.Waited == nil {
		return run.Unknown
	}
	return count(new(arm.Steady().Blocked))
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
			g.Rows[i] = append(g.Rows[i], c.cell(arm))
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
