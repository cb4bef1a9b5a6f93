package experiments

import (
	"context"
	"time"

	"github.com/stampede/stampede/loadtest/chart"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

// collapse has no claims: the articles warn of it, but give no figure.
var collapse = Experiment{
	Name:     "collapse",
	Question: "Can one expired item take the database down?",
	Takes:    36 * time.Second, TakesQuick: 20 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		finite := func(p *armPlan) { p.Workload.DBCapacity, p.Settings.Warm = 40, 1 }
		length := t.seconds(30, 14)
		return t.attack(ctx, 2, plan("simple", cache.Simple, length, finite), plan("coherent", cache.Coherent, length, finite))
	},

	judge: func(r *results) finding.Finding {
		simple, coherent := r.arm("simple"), r.arm("coherent")
		served := func(a arm) string { return chart.Share(int64(a.all().count(run.Reads...)), max(a.Totals.Requests, 1)) }
		return finding.Finding{
			Title: sprintf("On a finite database, simple serves %s of its requests and coherent %s", served(simple), served(coherent)),
			Why: sprintf("Both start with the item cached, before a database that serves %d loads at full speed and slows in proportion beyond that. "+
				"When the item expires, every reader of simple starts a load. Those loads slow each other, so the cache stays empty for longer, so more readers miss. "+
				"They pile up to %.0f at once, and time out. Coherent refreshes the item in the background, with at most %.0f in flight.",
				simple.Workload.DBCapacity, simple.peak(), coherent.peak()),
			Strips: []string{"simple", "coherent"},
		}
	},
}
