package live

import (
	"net/http"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
)

func TestAChangeInSQLMakesReadsOutdated(t *testing.T) {
	t.Parallel()
	s := serve(t, embedded)
	r := s.start(gentle + "&ttl=30&left=simple&right=direct")
	testbed.Eventually(t, "simple has the item", func() bool { return r.seen(0, run.Hit) > 0 })
	s.post(http.StatusNoContent, r.path("outside-write"), "")
	testbed.Eventually(t, "simple has outdated reads", func() bool { return *r.lanes[0].Snapshot(0).Totals.OutdatedReads > 0 })
	r.finish()
	for _, arm := range r.arms {
		testbed.Equal(t, "marks", marksOf(arm), "changed in SQL")
		testbed.Equal(t, "writes", arm.Totals.Outcomes[run.Write], 1)
		testbed.Equal(t, "writes that count as the cache's", arm.Totals.Writes.Count, 0)
	}
	testbed.Equal(t, "direct's outdated reads", *r.arms[1].Totals.OutdatedReads, 0)
}
