package chart

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stampede/stampede/loadtest/run"
)

func TestUnknownLoadsAreNotDrawnAsZero(t *testing.T) {
	arm := armOf(3*time.Second, allHits)
	wantTexts(t, alone(arm), "peak 0")

	arm.Totals.OriginLoads = nil
	wantTexts(t, alone(arm), "unknown: not visible from outside")
	if slices.Contains(texts(t, alone(arm)), "peak 0") {
		t.Error("unknown loads were given a peak")
	}
}

func TestOneBurstAndOneErrorSurviveSixHours(t *testing.T) {
	arm := armOf(6*time.Hour, func(i int) outcomes {
		switch i {
		case 100_003:
			return outcomes{run.Miss: 50}
		case 100_004: // in the same column as the burst
			return outcomes{run.Hit: 49, run.ServerError: 1}
		}
		return allHits(i)
	})
	f := alone(arm)

	wantTexts(t, f, "peak 50", "1 s", "Requests per 100 ms, worst of every 60 s")
	bursts := pathsOf(f, shape{kind: filled, color: orange})
	if len(bursts) != 1 {
		t.Fatalf("drew %d bursts, want 1", len(bursts))
	}
	top, bottom := bursts[0][0].y, bursts[0][len(bursts[0])-1].y
	if bottom-top < 0.8*requestsHeight {
		t.Errorf("the burst is %v pixels tall: merging flattened it", bottom-top)
	}
	if pathsOf(f, shape{kind: dotted, color: vermilion}) == nil {
		t.Error("the error has no dot")
	}
	if size := len(f.SVG()); size > 20_000 {
		t.Errorf("the SVG has %d bytes", size)
	}
}

func TestMergeKeepsPeaks(t *testing.T) {
	columns := merge([]run.Bucket{
		{StartMS: 0, Outcomes: outcomes{run.Hit: 90}, InFlight: 7, P50MS: 1, P99MS: 900},
		{StartMS: 100, Outcomes: outcomes{run.Waited: 40}, InFlight: 2, P50MS: 30, P99MS: 40, Outdated: 1},
		{StartMS: 200, Outcomes: outcomes{run.Hit: 50}},
	}, 100, 200)
	if len(columns) != 2 {
		t.Fatalf("got %d columns, want 2", len(columns))
	}
	if c := columns[0]; c.shown[run.Waited] != 40 || c.inFlight != 7 || c.p50MS != 30 || c.p99MS != 900 || c.outdated != 1 {
		t.Errorf("the first column lost a peak: %+v", c)
	}
}

func TestDataEdgesLocateARareOutcomeInAWindow(t *testing.T) {
	arm := armOf(time.Minute, func(i int) outcomes {
		if i == 50 || i == 350 {
			return outcomes{run.Hit: 49, run.Early: 1}
		}
		return allHits(i)
	})
	for _, width := range []int{340, 900} {
		f := Strips(arm, WindowAxes(20*time.Second, 50*time.Second, arm), width)
		dots := pathsOf(f, shape{kind: dotted, color: blue})
		if len(dots) != 1 || len(dots[0]) != 1 {
			t.Fatalf("dots are %v, want only the one inside the window", dots)
		}
		left, right := DataEdges(width)
		if ms := 20_000 + 30_000*(dots[0][0].x-float64(left))/float64(right-left); math.Abs(ms-35_050) > 1 {
			t.Errorf("at width %d the dot maps to %v ms, want 35,050", width, ms)
		}
	}
}

func TestALowRateGetsWiderBars(t *testing.T) {
	arm := armOf(30*time.Second, func(i int) outcomes { return outcomes{run.Hit: int64(i%2) * 10, run.Miss: int64(1-i%2) * 10} })
	arm.Workload.Rate = 100
	wantTexts(t, alone(arm), "Requests per 500 ms", "40")
	if pieces := len(pathsOf(alone(arm), shape{kind: filled, color: orange})); pieces != 1 {
		t.Errorf("the misses are drawn in %d pieces", pieces)
	}
}

func TestDotsKeepToOneRowAboveTheBars(t *testing.T) {
	f := alone(armOf(30*time.Second, func(i int) outcomes {
		if i%30 == 0 {
			return outcomes{run.Hit: 45, run.Write: 1, run.Stale: 1, run.Miss: 1, run.Early: 1, run.ServerError: 1}
		}
		return outcomes{run.Hit: 48, run.Write: 1, run.Stale: 1}
	}))
	wantTexts(t, f, "only a few") // That key's own dot is steel.
	for _, s := range f.shapes {
		if s.kind == dotted && s.color != steel && (s.color != vermilion || len(s.paths[0]) != 10) {
			t.Errorf("%d dots of %v, want only the 10 errors", len(s.paths[0]), s.color)
		}
	}
}

func TestTheEdgeOfABurstGetsNoDot(t *testing.T) {
	f := alone(armOf(3*time.Second, func(i int) outcomes {
		misses := map[int]int64{10: 50, 11: 1}[i]
		return outcomes{run.Hit: 50 - misses, run.Miss: misses}
	}))
	if dots := pathsOf(f, shape{kind: dotted, color: orange}); dots != nil {
		t.Errorf("there are dots at %v", dots)
	}
}

func TestSharedAxesFitTheLargerArm(t *testing.T) {
	quiet := armOf(3*time.Second, allHits)
	busy := armOf(30*time.Second, func(int) outcomes { return outcomes{run.Miss: 400} })
	wantTexts(t, Strips(quiet, SharedAxes(quiet, busy), 500), "400", "30 s", "1 s")
}

func TestMarksOutdatedReadsAndUnfinishedBucketsAreNamed(t *testing.T) {
	arm := armOf(10*time.Second, allHits)
	arm.Marks = []run.Mark{{Label: "Redis cut", StartMS: 2000, EndMS: 5000}, {Label: "expired", StartMS: 2000, EndMS: 2000}}
	arm.Buckets[30].Outdated = 1
	arm.Buckets[99].Unfinished = true
	wantTexts(t, alone(arm), "Redis cut", "expired", "outdated read", "unfinished")
}

func TestLegendClaimsOnlyCodesThatWereSeen(t *testing.T) {
	mixed := outcomes{run.Hit: 90, run.Miss: 8, run.ServerError: 2}
	for name, c := range map[string]struct {
		codes map[int]int64
		want  [3]string
	}{
		"own service":    {map[int]int64{200: 90, 201: 8, 503: 2}, [3]string{"hit (200)", "miss (201)", "error (503)"}},
		"nginx":          {map[int]int64{200: 98, 502: 2}, [3]string{"hit (200)", "miss (200)", "error (502)"}},
		"absent items":   {map[int]int64{200: 90, 201: 4, 404: 4, 0: 2}, [3]string{"hit", "miss", "error"}},
		"assorted codes": {map[int]int64{200: 95, 304: 3, 500: 1, 503: 1}, [3]string{"hit (200)", "miss", "error"}},
	} {
		totals := run.Totals{Codes: c.codes, Outcomes: mixed}
		got := [3]string{outcomeName(run.Hit, totals), outcomeName(run.Miss, totals), outcomeName(run.ServerError, totals)}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func BenchmarkLiveStrips(b *testing.B) {
	left, right := armOf(time.Minute, stampedes), armOf(time.Minute, allHits)
	b.ReportAllocs()
	for b.Loop() {
		Strips(left, WindowAxes(30*time.Second, time.Minute, left, right), 500).SVG()
	}
}
