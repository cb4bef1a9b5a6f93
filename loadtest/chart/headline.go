package chart

import (
	"math"
	"strings"

	"github.com/stampede/stampede/loadtest"
)

var (
	// loading are the outcomes of reads that went to the origin themselves.
	loading = []loadtest.Outcome{loadtest.Miss, loadtest.Bypass}
	// reads are the outcomes that say how the cache answered.
	reads = []loadtest.Outcome{loadtest.Hit, loadtest.Waited, loadtest.Stale, loadtest.Early, loadtest.Miss, loadtest.Bypass}
)

// Headline states what was measured in an arm, such as "8 bursts of misses,
// 2,003 origin loads".
func Headline(arm loadtest.Arm) string {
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
	early, waited, stale := totals.Outcomes[loadtest.Early], totals.Outcomes[loadtest.Waited], totals.Outcomes[loadtest.Stale]
	add(early, Number(float64(early))+" refreshed early")
	add(waited, Count(waited, "request")+" waited")
	add(stale, Number(float64(stale))+" served stale")
	if totals.OutdatedReads != nil {
		add(*totals.OutdatedReads, Count(*totals.OutdatedReads, "outdated read"))
	}
	failed := totals.Outcomes[loadtest.ServerError]
	add(failed, Count(failed, "error"))
	sentence := strings.Join(clauses, ", ")
	if sentence == "" {
		return Count(totals.Requests, "request")
	}
	return strings.ToUpper(sentence[:1]) + sentence[1:]
}

// missPattern says how the misses fell over time, or nothing where the other
// clauses tell the story better.
func missPattern(arm loadtest.Arm) string {
	outcomes := arm.Totals.Outcomes
	all, misses := sum(outcomes, reads...), sum(outcomes, loading...)
	var steadyReads, steadyMisses int64
	for _, b := range arm.Buckets {
		if b.StartMS >= arm.WarmupMS {
			steadyReads += sum(b.Outcomes, reads...)
			steadyMisses += sum(b.Outcomes, loading...)
		}
	}
	switch bursts := countBursts(arm.Buckets); {
	case all == 0 && outcomes[loadtest.Unlabelled] > 0:
		return Count(outcomes[loadtest.Unlabelled], "answer") + " with no word on the cache"
	case all == 0:
		return Count(arm.Totals.Requests, "request")
	case misses == 0:
		return "no miss"
	case misses == all && outcomes[loadtest.ServerError] == 0:
		return "every read missed"
	case steadyReads > 0 && steadyMisses == 0:
		return "no miss after warm-up"
	case bursts > 1:
		return Count(bursts, "burst") + " of misses"
	case outcomes[loadtest.Waited] > misses:
		return ""
	default:
		// Rounded down, so that a run with misses never claims 100%.
		return Number(math.Floor(1000*float64(all-misses)/float64(all))/10) + "% of answers from the cache"
	}
}

// countBursts counts the stretches in which misses rise to a third of the
// reads. One ends only when misses all but stop, so that a share which wavers
// around a third is not taken for many bursts.
func countBursts(buckets []loadtest.Bucket) int64 {
	const fewestMisses = 5
	var bursts, missesInBurst int64
	for _, b := range buckets {
		all, misses := sum(b.Outcomes, reads...), sum(b.Outcomes, loading...)
		switch {
		case misses*20 < all:
			missesInBurst = 0
		case missesInBurst > 0 || misses*3 >= all:
			if missesInBurst < fewestMisses && missesInBurst+misses >= fewestMisses {
				bursts++
			}
			missesInBurst += misses
		}
	}
	return bursts
}
