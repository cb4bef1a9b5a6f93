package ranking

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/stampede/stampede/loadtest/chart"
	"github.com/stampede/stampede/loadtest/run"
)

// Rule says in words what the criteria do.
const Rule = "Ranked by failed requests, then blocked reads, origin loads, peak loads and, on real backends, the median read and write. " +
	"A read is blocked if it waits for a load, its own or another's. A difference within the noise is a tie."

// Criterion is a figure on which less is better.
type Criterion struct {
	Name string
	// Value is the arm's figure, and Format writes one.
	Value  func(run.Arm) float64
	Format func(float64) string
	// noise is how far above the best an arm's figure may lie, and still tie.
	noise func(arm, best run.Arm) float64
}

// The criteria. Failures and the peak cover the whole run, since a cold start is part of what
// a strategy must survive. The others leave out the warm-up.
var (
	FailedRequests = perRequest("failed requests", 100, percent, func(a run.Arm) (n, of int64) {
		return a.Totals.Outcomes[run.ServerError], a.Totals.Requests
	})
	BlockedReads = perRequest("blocked reads", 100, percent, func(a run.Arm) (n, of int64) {
		steady := a.Steady()
		return steady.Blocked, steady.Reads
	})
	OriginLoads = perRequest("origin loads per 1,000 requests", 1000, number, func(a run.Arm) (n, of int64) {
		steady := a.Steady()
		return steady.Loads, steady.Requests
	})
	PeakLoads = Criterion{"peak loads", peak, number, func(arm, best run.Arm) float64 { return countNoise(peak(arm), peak(best)) }}

	// The median is used because a p99 moves with whatever else the machine is doing.
	MedianRead  = median("median read time", 2, func(a run.Arm) float64 { return a.Totals.Steady.P50MS })
	MedianWrite = median("median write time", 10, func(a run.Arm) float64 { return a.Totals.Writes.P50MS })

	// OutdatedReads is shown beside the criteria, but is not one of them: see risk.
	OutdatedReads = Criterion{Name: "outdated reads", Format: number, Value: func(a run.Arm) float64 { return ifKnown(a.Totals.OutdatedReads) }}
)

// criteria are in the order in which they count. Times are left out on embedded backends,
// whose slowness would favour the strategies that answer from memory.
type criteria []Criterion

func criteriaOn(backends run.Environment) criteria {
	counts := criteria{FailedRequests, BlockedReads, OriginLoads, PeakLoads}
	if !backends.Real() {
		return counts
	}
	return append(counts, MedianRead, MedianWrite)
}

// countNoise is how far apart two counts of one cause may fall: three standard deviations
// of chance events, or a quarter of the lower count, since loads and waits come in bunches.
func countNoise(count, best float64) float64 { return max(3*math.Sqrt(count+best), best/4) }

// negligible is the share of requests below which a difference matters to nobody.
const negligible = 0.002

// perRequest is a count for each so many requests.
func perRequest(name string, scale float64, format func(float64) string, count func(run.Arm) (n, of int64)) Criterion {
	share := func(arm run.Arm) (share, of float64) {
		n, requests := count(arm)
		of = float64(max(requests, 1))
		return float64(n) / of, of
	}
	return Criterion{
		Name: name, Format: format,
		Value: func(arm run.Arm) float64 { value, _ := share(arm); return scale * value },
		noise: func(arm, best run.Arm) float64 {
			own, of := share(arm)
			least, _ := share(best)
			return scale * max(countNoise(own*of, least*of)/of, negligible)
		},
	}
}

// median is a latency, which ties up to twice the best or slackMS above it.
func median(name string, slackMS float64, ms func(run.Arm) float64) Criterion {
	return Criterion{name, ms, chart.Millis, func(_, best run.Arm) float64 { return max(ms(best), slackMS) }}
}

func peak(arm run.Arm) float64 { return ifKnown(arm.Totals.PeakLoads) }

func ifKnown(n *int64) float64 {
	if n == nil {
		return math.NaN()
	}
	return float64(*n)
}

func number(value float64) string  { return chart.Number(value) }
func percent(value float64) string { return chart.Number(value) + "%" }

func (c Criterion) behind(arm, best run.Arm) bool {
	return c.Value(arm)-c.Value(best) > c.noise(arm, best)
}

func (c Criterion) compare(arm, other run.Arm) string {
	return fmt.Sprintf("%s: %s against %s", c.Name, c.Format(c.Value(arm)), c.Format(c.Value(other)))
}

// race drops, one criterion after another, the arms that are behind the best of those still
// in it. It returns the arms that remain, and by name why each of the others dropped out.
func (all criteria) race(arms []run.Arm) (winners []run.Arm, losers map[string]Place) {
	winners, losers = slices.Clone(arms), map[string]Place{}
	for _, c := range all {
		best := winners[0]
		for _, arm := range winners {
			if c.Value(arm) < c.Value(best) {
				best = arm
			}
		}
		winners = slices.DeleteFunc(winners, func(arm run.Arm) bool {
			if !c.behind(arm, best) {
				return false
			}
			standing := "behind " + best.Name + " on " + c.compare(arm, best)
			if c.Name == FailedRequests.Name {
				standing += " (" + arm.Totals.CommonestError() + ")"
			}
			losers[arm.Name] = Place{Standing: standing, LostOn: c.Name}
			return true
		})
	}
	return winners, losers
}

// savings says what the user would gain by taking an unsafe arm instead of the pick.
func (all criteria) savings(unsafe, pick run.Arm) string {
	var gains []string
	for _, c := range all {
		if c.behind(pick, unsafe) {
			gains = append(gains, c.compare(unsafe, pick))
		}
	}
	if gains == nil {
		return "would save nothing"
	}
	return "would save on " + strings.Join(gains, "; ")
}
