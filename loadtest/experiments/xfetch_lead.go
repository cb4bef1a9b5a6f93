package experiments

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/storage/cache/expiry"
)

// The second article's simulation.
const (
	leadRuns     = 2000
	leadTTL      = time.Minute
	leadLoadTime = 500 * time.Millisecond
	leadGap      = time.Second / 200
	leadBinWidth = 0.25 // seconds
)

var xfetchLead = Experiment{
	Name:     "xfetch-lead",
	Question: "How long before the expiry does XFetch start to refresh, and how many readers join in?",
	Takes:    time.Second, TakesQuick: time.Second,

	measure: func(_ context.Context, t *trial) error {
		random := rand.New(rand.NewPCG(1, 0))
		var leads, refreshes float64
		worst, histogram := math.Inf(1), make([]float64, 32)
		for range leadRuns {
			lead, count := simulateExpiry(random)
			leads, refreshes, worst = leads+lead, refreshes+count, min(worst, lead)
			histogram[min(int(lead/leadBinWidth), len(histogram)-1)]++
		}
		t.run.Values = map[string]float64{"mean_lead": leads / leadRuns, "mean_refreshes": refreshes / leadRuns, "worst_lead": worst}
		t.run.Series["leads"] = histogram
		return nil
	},

	judge: func(r *results) finding.Finding {
		lead, refreshes, worst := r.value("mean_lead"), r.value("mean_refreshes"), r.value("worst_lead")
		return finding.Finding{
			Title: sprintf("The first refresh starts %.1f s before the expiry, and %.1f run in all", lead, refreshes),
			Why: "This runs the strategy's own rule on a simulated clock: 2,000 expiries of a 60 s TTL, with a 0.5 s load and 200 reads a second. " +
				"Readers keep drawing while the first refresh runs, which is why a few more join it. " +
				"The worst case is a minimum over random runs, so it moves with the seed; what matters is that it exceeds the load time.",
			Curves: []finding.Curves{{
				Title: "When the first refresh began", XLabel: "seconds before the expiry", YLabel: "runs",
				Curves: []finding.Curve{curve("of 2,000 runs", leadBinWidth/2, leadBinWidth, r.series("leads"))},
			}},
			Claims: []finding.Claim{
				claim{id: "mean-lead", statement: "The first refresh starts well before the expiry", article: "2.6 s on average"}.
					judged(around(lead, 2.6, 0.06, "%v s ± %v"), "%.2f s", lead),
				claim{id: "mean-refreshes", statement: "Only a few readers refresh", article: "2.7 on average"}.
					judged(around(refreshes, 2.7, 0.2, "%v ± %v"), "%.2f", refreshes),
				claim{id: "worst-lead", statement: "Even the latest refresh ends in time", article: "1.0 s before"}.
					judged(over(worst, leadLoadTime.Seconds(), "over the %v s load"), "%.2f s before", worst),
			},
		}
	},
}

// simulateExpiry reads one value until its first refresh has ended. It returns
// how many seconds early that began, and how many refreshes began in all.
func simulateExpiry(random *rand.Rand) (lead, refreshes float64) {
	var first time.Duration
	for now := time.Duration(0); now < leadTTL && (refreshes == 0 || now < first+leadLoadTime); now += leadGap {
		if expiry.RefreshEarly(leadTTL-now, leadLoadTime, 1, random.Float64()) {
			if refreshes++; refreshes == 1 {
				first, lead = now, (leadTTL - now).Seconds()
			}
		}
	}
	return lead, refreshes
}
