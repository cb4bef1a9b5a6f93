package report

import (
	"math"
	"math/bits"
	"slices"

	"github.com/stampede/stampede/loadtest/chart"
	"github.com/stampede/stampede/loadtest/run"
)

// Ranking orders the strategies of a run by what was measured.
type Ranking struct {
	Places []Place // best first
	// Rule says how they were ordered.
	Rule string
	// Verdict says which one fits and why.
	Verdict string
}

// Place is one arm of a Ranking.
type Place struct {
	Arm run.Arm
	// Standing compares it with the first place, such as "behind on origin
	// loads: 2,003 against 9".
	Standing string
}

const rule = "Ranked by errors, then outdated reads, origin loads, requests that waited and steady p99. " +
	"A figure within 25% of the best ties with it, as do 5 more loads or waits, or 2 ms more. " +
	"A read that missed an outside write by under 2 s is not held against a strategy. " +
	"Ties go to the strategy that declares more guarantees."

// criterion is a figure on which less is better.
type criterion struct {
	name  string
	value func(run.Arm) float64
	// A value ties with the best if it is at most this share or this much above it.
	share, slack float64
	format       func(float64) string
}

var criteria = []criterion{
	{"errors", func(a run.Arm) float64 { return float64(a.Totals.Outcomes[run.ServerError]) }, 0.25, 0, chart.Number},
	{"outdated reads", func(a run.Arm) float64 { return orWorst(a.Totals.OutdatedReads) - float64(a.Totals.BrieflyOutdated) }, 0.25, 0, chart.Number},
	{"origin loads", func(a run.Arm) float64 { return orWorst(a.Totals.OriginLoads) }, 0.25, 5, chart.Number},
	{"requests that waited", func(a run.Arm) float64 { return orWorst(a.Totals.Waited) }, 0.25, 5, chart.Number},
	{"steady p99", steadyP99, 0.25, 2, chart.Millis},
	{name: byGuarantees, value: func(a run.Arm) float64 { return -float64(bits.OnesCount(uint(profileOf(a).Guarantees))) }},
}

const byGuarantees = "guarantees"

// orWorst treats an unknown figure as the worst possible, so that it cannot win as a zero
// would.
func orWorst(n *int64) float64 {
	if n == nil {
		return math.Inf(1)
	}
	return float64(*n)
}

func steadyP99(arm run.Arm) float64 {
	if arm.Totals.Steady.Count == 0 {
		return math.Inf(1)
	}
	return arm.Totals.Steady.P99MS
}

// Rank orders the run's strategy arms. It leaves out outside endpoints, and
// arms that measured nothing.
func Rank(measured *run.Run) Ranking {
	arms := slices.DeleteFunc(slices.Clone(measured.Arms), func(arm run.Arm) bool {
		return arm.Strategy == "" || arm.Totals.Requests == 0
	})
	ranking := Ranking{Rule: rule}
	if len(arms) == 0 {
		ranking.Verdict = "No strategy was measured, so there is nothing to rank."
		return ranking
	}
	first, lostOn := best(arms)
	winner := arms[first]
	// Near-ties are not transitive, so a sort would not do: take the best of the rest, each time.
	for len(arms) > 0 {
		next, _ := best(arms)
		ranking.Places = append(ranking.Places, Place{Arm: arms[next], Standing: standing(arms[next], winner, lostOn[arms[next].Name])})
		arms = slices.Delete(arms, next, next+1)
	}
	ranking.Verdict = verdict(ranking.Places)
	return ranking
}

// best drops, one criterion after another, the arms that do not tie with the
// best still in the race. It returns the first that remains, and by name the
// criterion at which each dropped out.
func best(arms []run.Arm) (index int, lostOn map[string]*criterion) {
	lostOn = map[string]*criterion{}
	inRace := func(arm run.Arm) bool { return lostOn[arm.Name] == nil }
	for _, c := range criteria {
		least := math.Inf(1)
		for _, arm := range arms {
			if inRace(arm) {
				least = min(least, c.value(arm))
			}
		}
		for _, arm := range arms {
			if inRace(arm) && c.value(arm) > max(least*(1+c.share), least+c.slack) {
				lostOn[arm.Name] = &c
			}
		}
	}
	return slices.IndexFunc(arms, inRace), lostOn
}
