package chart

import "github.com/stampede/stampede/loadtest/run"

// column is one bucket, or several merged where each would be too thin to see. A merged
// column shows its worst bucket, because the mean would flatten a burst.
type column struct {
	startMS, endMS int64
	shown          map[run.Outcome]int64 // the outcomes of its most troubled bucket
	seen           map[run.Outcome]bool  // in any of its buckets
	inFlight       int64
	p50MS, p99MS   float64
	outdated       int64
	unfinished     bool
}

// columnSpans are the round lengths of a column, in milliseconds.
var columnSpans = []int64{100, 200, 500, 1000, 2000, 5000, 10_000, 15_000, 30_000, 60_000}

// columnSpan is the shortest length at which a column is about a pixel wide.
func columnSpan(windowMS int64, pixels float64) int64 {
	const thinnest = 0.9
	needed := float64(windowMS) / pixels * thinnest
	for _, span := range columnSpans {
		if float64(span) >= needed {
			return span
		}
	}
	return int64(roundStep(needed/60_000)) * 60_000
}

// widen adds buckets up into ones of widthMS. Where the run or the window cuts one short, its
// counts are scaled up, or it would look like a drop in traffic.
func widen(buckets []run.Bucket, widthMS int64) (wide []run.Bucket) {
	if widthMS == bucketMS {
		return buckets
	}
	for len(buckets) > 0 {
		whole := run.Bucket{StartMS: buckets[0].StartMS / widthMS * widthMS, Outcomes: map[run.Outcome]int64{}}
		var parts int64
		var medians []float64
		for ; len(buckets) > 0 && buckets[0].StartMS < whole.StartMS+widthMS; buckets, parts = buckets[1:], parts+1 {
			b := buckets[0]
			for outcome, n := range b.Outcomes {
				whole.Outcomes[outcome] += n
			}
			if b.P50MS > 0 {
				medians = append(medians, b.P50MS)
			}
			whole.Outdated += b.Outdated
			whole.InFlight, whole.P99MS = max(whole.InFlight, b.InFlight), max(whole.P99MS, b.P99MS)
			whole.Unfinished = whole.Unfinished || b.Unfinished
		}
		for outcome, n := range whole.Outcomes {
			whole.Outcomes[outcome] = n * (widthMS / bucketMS) / parts
		}
		if medians != nil {
			whole.P50MS = run.Median(medians)
		}
		wide = append(wide, whole)
	}
	return wide
}

// merge groups buckets at multiples of spanMS, so that the columns of a moving
// window keep their shape from one drawing to the next.
func merge(buckets []run.Bucket, widthMS, spanMS int64) []column {
	var columns []column
	for _, b := range buckets {
		if n := len(columns); n == 0 || columns[n-1].startMS/spanMS != b.StartMS/spanMS {
			columns = append(columns, column{startMS: b.StartMS, seen: map[run.Outcome]bool{}})
		}
		columns[len(columns)-1].absorb(b, widthMS)
	}
	return columns
}

func (c *column) absorb(b run.Bucket, widthMS int64) {
	c.endMS = b.StartMS + widthMS
	if worse(b.Outcomes, c.shown) {
		c.shown = b.Outcomes
	}
	for outcome, n := range b.Outcomes {
		if n > 0 {
			c.seen[outcome] = true
		}
	}
	c.inFlight = max(c.inFlight, b.InFlight)
	c.p50MS, c.p99MS = max(c.p50MS, b.P50MS), max(c.p99MS, b.P99MS)
	c.outdated = max(c.outdated, b.Outdated)
	c.unfinished = c.unfinished || b.Unfinished
}

// worse compares two buckets: the one with more trouble is worse, and on a tie the one
// with more requests.
func worse(a, b map[run.Outcome]int64) bool {
	allA, allB := sum(a, run.Outcomes...), sum(b, run.Outcomes...)
	troubleA := allA - sum(a, run.Hit, run.Write, run.Unlabelled)
	troubleB := allB - sum(b, run.Hit, run.Write, run.Unlabelled)
	return troubleA > troubleB || troubleA == troubleB && allA > allB
}

// stretches returns the runs of neighbouring columns for which keep is true.
func stretches(columns []column, keep func(column) bool) [][]column {
	var found [][]column
	for i, c := range columns {
		switch last := len(found) - 1; {
		case !keep(c):
		case i > 0 && keep(columns[i-1]) && columns[i-1].endMS == c.startMS:
			found[last] = columns[i-len(found[last]) : i+1]
		default:
			found = append(found, columns[i:i+1])
		}
	}
	return found
}
