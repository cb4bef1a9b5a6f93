package ranking

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

func refuse(doubts ...string) Ranking {
	r := Ranking{Best: []string{}, Answer: "No ranking: " + doubts[0] + "."}
	if r.Reason = r.Answer; len(doubts) > 1 {
		r.Reason += " Also: " + strings.Join(doubts[1:], "; ") + "."
	}
	return r
}

func answer(best []string) string {
	if len(best) == 1 {
		return best[0] + " fits this workload best."
	}
	return list(best) + " tie for best on this workload."
}

func list(names []string) string {
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

// grounds gives the figures behind the answer, and what the run could not show.
func (r Ranking) grounds() string {
	first := r.Places[0].Arm
	quote := func(c Criterion) string { return c.Format(c.Value(first)) }
	sentences := []string{fmt.Sprintf("%s failed %s of its requests. After the warm-up it blocked %s of its reads, and made %s %s; its peak was %s at once.",
		first.Name, quote(FailedRequests), quote(BlockedReads), quote(OriginLoads), OriginLoads.Name, quote(PeakLoads))}
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }

	runnerUp := slices.IndexFunc(r.Places, func(p Place) bool { return p.Rank > 1 })
	for i, place := range r.Places {
		// The manual recommends coherent, so a reader is always told where it loses.
		if i == runnerUp || place.Rank > 1 && place.Arm.Strategy == string(cache.Coherent) {
			say("%s is %s.", place.Name, place.Standing)
		}
	}
	if 100*first.Totals.Outcomes[run.Stale] > first.Totals.Requests {
		say("%s gets there by answering %s of its requests with values past their TTL.",
			first.Name, percent(100*float64(first.Totals.Outcomes[run.Stale])/float64(first.Totals.Requests)))
	}
	if first.Totals.BrieflyOutdated > 0 {
		say("%s of its reads missed an outside write, each by under 2 s.", number(float64(first.Totals.BrieflyOutdated)))
	}
	if first.Workload.Duration <= first.Settings.TTL {
		say("Nothing expired during the run, which was no longer than the TTL of %v, so it says nothing about expiry.", first.Settings.TTL)
	}
	if !first.HasWrites() {
		say("The run had no writes, so it could not show outdated reads.")
		unsafe := slices.DeleteFunc(slices.Clone(r.Best), func(name string) bool {
			return profileOf(run.Arm{Strategy: name}).Promises(cache.NoOutdatedReads | cache.DurableWrites)
		})
		if len(unsafe) > 0 {
			say("With writes, %s could serve them or lose a write: add --writes to rank for that.", list(unsafe))
		}
	}
	return strings.Join(sentences, " ")
}
