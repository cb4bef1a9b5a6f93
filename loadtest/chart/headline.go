package chart

import (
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
	// What harms users comes first: requests that failed, then answers that were wrong.
	failed := totals.Outcomes[run.ServerError]
	failing := 20*failed >= totals.Requests
	switch {
	case failing:
		clauses = append(clauses, Share(failed, totals.Requests)+" of requests failed")
	case failed == 0 && arm.Workload.DBCapacity > 0:
		clauses = append(clauses, "no request failed")
	}
	if totals.OutdatedReads != nil {
		add(*totals.OutdatedReads, Count(*totals.OutdatedReads, "outdated read"))
	}
	if pattern := missPattern(arm); pattern != "" && !failing {
		clauses = append(clauses, pattern)
	}
	if totals.OriginLoads != nil {
		clauses = append(clauses, Count(*totals.OriginLoads, "origin load"))
	}
	if capacity := int64(arm.Workload.DBCapacity); capacity > 0 && totals.PeakLoads != nil && *totals.PeakLoads > capacity {
		clauses = append(clauses, Number(float64(*totals.PeakLoads))+" at once on a database made for "+Number(float64(capacity)))
	}
	early, waited, stale := totals.Outcomes[run.Early], totals.Outcomes[run.Waited], totals.Outcomes[run.Stale]
	add(early, Number(float64(early))+" refreshed early")
	add(waited, Count(waited, "request")+" waited")
	add(stale, Number(float64(stale))+" served stale")
	if !failing {
		add(failed, Count(failed, "error"))
	}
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
	case arm.Strategy != "" && 2*outcomes[run.Bypass] > misses:
		return Count(outcomes[run.Bypass], "read") + " went past Redis to the database"
	case steadyReads > 0 && steadyMisses == 0:
		return "no miss after warm-up"
	case bursts > 1:
		return Count(bursts, "burst") + " of misses"
	case outcomes[run.Waited] > misses:
		return ""
	default:
		return Share(all-misses-outcomes[run.Waited], all) + " of answers from the cache"
	}
}
