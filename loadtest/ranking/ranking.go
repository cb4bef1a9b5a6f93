// Package ranking says which strategies fit a run's workload best, or why the
// run cannot tell. A ranking is a pure function of a Run.
package ranking

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

// Fewer strategies than this are compared at a glance, without a ranking.
const fewestStrategies = 5

// Ranking is the verdict on a run, and the content of ranking.json.
type Ranking struct {
	// Best holds every strategy that ties for first. It is empty if the run cannot support a ranking.
	Best []string `json:"best"`
	// Answer is the verdict in one sentence, and Reason is that sentence with its grounds.
	Answer string `json:"-"`
	Reason string `json:"reason"`
	// Places orders the strategies that are safe for the workload, best first.
	Places []Place `json:"places,omitempty"`
	// Apart holds those that are not, and so are never the pick, however well they did.
	Apart []Place `json:"apart,omitempty"`
}

// Place is one arm of a Ranking.
type Place struct {
	Arm  run.Arm `json:"-"`
	Name string  `json:"name"`
	// Rank counts from 1, and arms that tie share it. An arm that is set apart has none.
	Rank int `json:"rank,omitempty"`
	// Standing compares the arm with the best, as in "behind swr on blocked reads: 15% against 0%".
	Standing string `json:"standing"`
	// LostOn is the name of the criterion on which the arm fell behind, if it did.
	LostOn string `json:"-"`
}

// Applies reports whether a run is one to rank. An experiment is not, because its arms
// differ on purpose.
func Applies(measured *run.Run) bool {
	return measured.Experiment == "" && len(strategyArms(measured)) >= fewestStrategies
}

func strategyArms(measured *run.Run) []run.Arm {
	return slices.DeleteFunc(slices.Clone(measured.Arms), func(arm run.Arm) bool { return arm.Strategy == "" })
}

// Of ranks the run's strategies.
func Of(measured *run.Run) Ranking {
	arms := strategyArms(measured)
	if doubts := doubtsAbout(measured, arms); len(doubts) > 0 {
		return refuse(doubts...)
	}
	// This order decides nothing. It only names the safest first among those that tie.
	slices.SortStableFunc(arms, func(a, b run.Arm) int { return cmp.Compare(guarantees(b), guarantees(a)) })
	safe := slices.DeleteFunc(slices.Clone(arms), func(arm run.Arm) bool { return risk(arm) != "" })
	if len(safe) == 0 {
		return refuse("the workload has writes, and each of these strategies can serve outdated reads or lose writes; add coherent or leased")
	}
	criteria := criteriaOn(measured.Environment)
	winners, losers := criteria.race(safe)
	if doubt := failsAnyway(winners[0]); doubt != "" {
		return refuse(doubt)
	}

	var r Ranking
	// Ties are not transitive, so a sort would not do: take the best of the rest, each time.
	for rest := safe; len(rest) > 0; {
		next, _ := criteria.race(rest)
		rank := len(r.Places) + 1
		for _, arm := range next {
			r.Places = append(r.Places, Place{arm, arm.Name, rank, cmp.Or(losers[arm.Name].Standing, "best"), losers[arm.Name].LostOn})
			if rank == 1 && !slices.Contains(r.Best, arm.Strategy) {
				r.Best = append(r.Best, arm.Strategy)
			}
			rest = slices.DeleteFunc(rest, func(other run.Arm) bool { return other.Name == arm.Name })
		}
	}
	for _, arm := range arms {
		if risk := risk(arm); risk != "" {
			r.Apart = append(r.Apart, Place{Arm: arm, Name: arm.Name, Standing: risk + "; " + criteria.savings(arm, winners[0])})
		}
	}
	r.Answer = answer(r.Best)
	r.Reason = r.Answer + " " + r.grounds()
	if !measured.Environment.Real() {
		r.Reason += " Speed was not compared, because a backend was embedded."
	}
	return r
}

func profileOf(arm run.Arm) cache.Profile {
	profile, _ := cache.Strategy(arm.Strategy).Profile() // An unknown strategy promises nothing.
	return profile
}

func guarantees(arm run.Arm) int { return bits.OnesCount(uint(profileOf(arm).Guarantees)) }

// risk says why an arm's strategy is unsafe for its workload, or is empty. It goes by the
// strategy's guarantees, because a lucky run would not show the lack of one.
func risk(arm run.Arm) string {
	profile, seen := profileOf(arm), ""
	outdated := *arm.Totals.OutdatedReads
	if outdated > 0 {
		seen = " (" + number(float64(outdated)) + " outdated here)"
	}
	seesOutsideWrites := profile.Strategy == cache.Direct || profile.Promises(cache.GroupInvalidation)
	switch {
	case !arm.HasWrites():
		return ""
	case !profile.Promises(cache.DurableWrites):
		return "can lose writes" + seen
	case !profile.Promises(cache.NoOutdatedReads):
		return "can serve outdated reads" + seen
	case arm.Workload.OutsideWrites > 0 && !seesOutsideWrites:
		return "misses outside writes" + seen
	case outdated > arm.Totals.BrieflyOutdated:
		return "served outdated reads that it should rule out" + seen
	}
	return ""
}
