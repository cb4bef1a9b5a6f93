package chart

import (
	"math"
	"strings"

	"github.com/stampede/stampede/loadtest/run"
)

// Headline states what was measured in an arm, such as "8 bursts of misses,
// 2,003 origin loads".
func Headline(arm run.Arm) string {
	totals := arm.Totals
	if totals.Requests == 0 {
		return "No requests were measured"
	}
	var clauses []string
	add := func(n int64, clause string) {
		if n > 0 {
			clauses = append(clauses, clause)
		}
	}
	if pattern := missPattern(arm); pattern != "" {
		clauses = append(clauses, pattern)
	}
	if totals.OriginLoads != nil {
		clauses = append(clauses, Count(*totals.OriginLoads, "origin load"))
	}
	early, waited, stale := totals.Outcomes[run.Early], totals.Outcomes[run.Waited], totals.Outcomes[run.Stale]
	add(early, Number(float64(early))+" refreshed early")
	add(waited, Count(waited, "request")+" waited")
	add(stale, Number(float64(stale))+" served stale")
	if totals.OutdatedReads != nil {
		add(*totals.OutdatedReads, Count(*totals.OutdatedReads, "outdated read"))
	}
	failed := totals.Outcomes[run.ServerError]
	add(failed, Count(failed, "error"))
	sentence := strings.Join(clauses, ", ")
	if sentence == "" {
		return Count(totals.Requests, "request")
	}
	return strings.ToUpper(sentence[:1]) + sentence[1:]
}

// missPattern says how the misses fell over time, or nothing where the other
// clauses tell the story better.
func missPattern(arm run.Arm) string {
	outcomes := arm.Totals.Outcomes
	all, misses := sum(outcomes, run.Reads...), sum(outcomes, run.Misses...)
	var steadyReads, steadyMisses int64
	for _, b := range arm.Buckets {
		if b.StartMS >= arm.WarmupMS {
			steadyReads += sum(b.Outcomes, run.Reads...)
			steadyMisses += sum(b.Outcomes, run.Misses...)
		}
	}
	switch bursts := int64(len(run.Bursts(arm.Buckets))); {
	case all == 0 && outcomes[run.Unlabelled] > 0:
		return Count(outcomes[run.Unlabelled], "answer") + " with no word on the cache"
	case all == 0:
		return Count(arm.Totals.Requests, "request")
	case misses == 0:
		return "no miss"
	case misses == all && outcomes[run.ServerError] == 0:
		return "every read missed"
	case steadyReads > 0 && steadyMisses == 0:
		return "no miss after warm-up"
	case bursts > 1:
		return Count(bursts, "burst") + " of misses"
	case outcomes[run.Waited] > misses:
		return ""
	default:
		// Rounded down, so that a run with misses never claims 100%.
		return Number(math.Floor(1000*float64(all-misses)/float64(all))/10) + "% of answers from the cache"
	}
}
