package live

import (
	"maps"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
)

func TestFigures(t *testing.T) {
	totals := run.Totals{OriginLoads: new(int64(2003)), Waited: new(int64(4)), OutdatedReads: new(int64(5))}
	testbed.Equal(t, "with no reads", figuresOf(totals), figures{Loads: "2,003", HitRatio: notYet, P99: notYet, Waited: "4", Failed: "0", Outdated: "5"})

	totals.Outcomes = map[run.Outcome]int64{run.Hit: 5, run.Early: 1, run.Waited: 1, run.Bypass: 1, run.Write: 9}
	testbed.Equal(t, "hit ratio", figuresOf(totals).HitRatio, "75%")
	totals.Outcomes = map[run.Outcome]int64{run.Hit: 99_999, run.Miss: 1}
	testbed.Equal(t, "hit ratio with one miss", figuresOf(totals).HitRatio, "99.9%")
}

func TestViewerIsToldOnlyOfBucketsThatChanged(t *testing.T) {
	buckets := []run.Bucket{{StartMS: 0}, {StartMS: 100}, {StartMS: 200, Unfinished: true}}
	var v viewer
	check := func(want map[int64]string) {
		t.Helper()
		if got := v.changedBuckets(0, buckets, 100); !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	check(map[int64]string{100: "At 0.1 s\nno answers\n0 loads began, 0 in flight", 200: "At 0.2 s, unfinished\nno answers\n0 loads began, 0 in flight"})
	check(nil)
	buckets[2] = run.Bucket{
		StartMS: 200, Outcomes: map[run.Outcome]int64{run.Hit: 49, run.Miss: 1}, Outdated: 2, Loads: 1, InFlight: 3, P50MS: 2, P99MS: 500,
	}
	check(map[int64]string{200: "At 0.2 s\n49 hit, 1 miss\n2 outdated reads\n1 load began, 3 in flight\np50 2 ms, p99 500 ms"})
}
