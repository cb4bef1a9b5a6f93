package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stampede/stampede/loadtest/chart"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

// String is the ranking for a terminal. It ends with the verdict.
func (r Ranking) String() string {
	var lines strings.Builder
	for i, place := range r.Places {
		fmt.Fprintf(&lines, "%3d. %-15s %s\n", i+1, printable(place.Arm.Name), printable(place.Standing))
	}
	return paragraph(r.Rule) + "\n" + lines.String() + "\n" + paragraph(r.Verdict)
}

func standing(arm, winner run.Arm, lostOn *criterion) string {
	switch {
	case arm.Name == winner.Name:
		return "fits best"
	case lostOn == nil:
		return "level with " + winner.Name
	case lostOn.name == byGuarantees:
		return "level on the figures, with fewer guarantees"
	default:
		return fmt.Sprintf("behind on %s: %s against %s",
			lostOn.name, lostOn.format(lostOn.value(arm)), lostOn.format(lostOn.value(winner)))
	}
}

func verdict(places []Place) string {
	first := places[0].Arm
	sentences := []string{fmt.Sprintf("%s fits this workload best: %s.", first.Name, figures(first))}
	if len(places) > 1 {
		sentences = append(sentences, fmt.Sprintf("Next is %s, %s.", places[1].Arm.Name, places[1].Standing))
	}
	if gap := missingPromise(first); gap != "" {
		sentences = append(sentences, "Before you choose "+first.Name+", know that "+gap+".")
	}
	if !hasWrites(first) {
		sentences = append(sentences, "This run had no writes, so it could not show outdated reads.")
	}
	if slices.ContainsFunc(places, func(p Place) bool { return p.Arm.Totals.Lagged }) {
		sentences = append(sentences, "The generator lagged, so repeat the run at a lower rate before you rely on this order.")
	}
	return strings.Join(sentences, " ")
}

func figures(arm run.Arm) string {
	totals := arm.Totals
	quoted := []string{chart.Count(totals.Outcomes[run.ServerError], "error")}
	if hasWrites(arm) && totals.OutdatedReads != nil {
		quoted = append(quoted, chart.Count(*totals.OutdatedReads, "outdated read"))
	}
	if totals.OriginLoads != nil {
		quoted = append(quoted, chart.Count(*totals.OriginLoads, "origin load")+" for "+chart.Count(totals.Requests, "request"))
	}
	if totals.Waited != nil {
		quoted = append(quoted, count(totals.Waited)+" that waited")
	}
	if totals.Steady.Count > 0 {
		quoted = append(quoted, "a steady p99 of "+chart.Millis(totals.Steady.P99MS))
	}
	return strings.Join(quoted, ", ")
}

// missingPromise names the most serious guarantee that the strategy lacks. A lucky run
// would not show the lack in its figures.
func missingPromise(arm run.Arm) string {
	switch profile := profileOf(arm); {
	case profile.Strategy == "":
		return ""
	case !profile.Promises(cache.DurableWrites):
		return "it can lose a write that it has acknowledged"
	case !profile.Promises(cache.SharedWrites):
		return "one instance may not see another's write"
	case !profile.Promises(cache.NoOutdatedReads):
		return "it does not rule out outdated reads"
	default:
		return ""
	}
}
