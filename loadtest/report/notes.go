package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stampede/stampede/loadtest/chart"
	"github.com/stampede/stampede/loadtest/run"
)

// notes are what a reader must know to trust a run's figures.
func notes(measured *run.Run) []string {
	var all []string
	if measured.Interrupted {
		all = append(all, "The run was interrupted; the figures cover what was measured until then.")
	}
	if warning := chart.LagWarning(measured.Arms...); warning != "" {
		all = append(all, warning)
	}
	for _, failure := range run.FirstFailures(measured.Failures, measured.Arms) {
		all = append(all, "Unplanned failure: "+failure+".")
	}
	all = append(all, chart.PerArm(measured.Arms, func(arm run.Arm) []string { return arm.Notes })...)
	for _, arm := range measured.Arms {
		if note := errorNote(arm.Totals); note != "" {
			all = append(all, arm.Name+": "+note)
		}
	}
	return all
}

const mostCauses = 3

// errorNote tells the server's errors from the generator's, and gives their causes.
func errorNote(totals run.Totals) string {
	server, generator := totals.Outcomes[run.ServerError], totals.Outcomes[run.GeneratorError]
	if server+generator == 0 && len(totals.Errors) == 0 {
		return ""
	}
	note := fmt.Sprintf("%s of the server, %s of the generator", chart.Count(server, "error"), count(&generator))
	causes := slices.SortedFunc(maps.Keys(totals.Errors), func(a, b string) int {
		return cmp.Or(cmp.Compare(totals.Errors[b], totals.Errors[a]), cmp.Compare(a, b))
	})
	for i, cause := range causes {
		causes[i] = count(new(totals.Errors[cause])) + " × " + cause
	}
	if len(causes) > mostCauses {
		causes = append(causes[:mostCauses], "more in run.json")
	}
	if len(causes) > 0 {
		note += " (" + strings.Join(causes, "; ") + ")"
	}
	return note + "."
}
