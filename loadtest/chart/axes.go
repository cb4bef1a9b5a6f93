package chart

import (
	"math"
	"time"

	"github.com/stampede/stampede/loadtest/run"
)

const bucketMS = int64(run.BucketWidth / time.Millisecond)

// Axes are the ranges that several arms share, so that their strips can be
// compared by eye. Make them with SharedAxes or WindowAxes.
type Axes struct {
	fromMS, toMS             int64
	requests, loads, latency scale
	markRows                 int
	// countMS is the time over which one bar counts requests.
	countMS int64
}

// SharedAxes cover the whole of every arm.
func SharedAxes(arms ...run.Arm) Axes {
	var endMS int64
	for _, arm := range arms {
		if n := len(arm.Buckets); n > 0 {
			endMS = max(endMS, arm.Buckets[n-1].StartMS+bucketMS)
		}
	}
	return WindowAxes(0, time.Duration(endMS)*time.Millisecond, arms...)
}

// WindowAxes cover what the arms did between two times since their start. The
// window may reach past their last bucket.
func WindowAxes(from, to time.Duration, arms ...run.Arm) Axes {
	axes := Axes{fromMS: from.Milliseconds(), toMS: max(to, from+run.BucketWidth).Milliseconds(), markRows: 1}
	axes.countMS = axes.countingTime(arms)
	var requests, loads int64
	fastest, slowest := math.Inf(1), 0.0
	for _, arm := range arms {
		for _, b := range axes.bars(arm) {
			requests = max(requests, sum(b.Outcomes, run.Outcomes...))
			loads = max(loads, b.InFlight)
			slowest = max(slowest, b.P50MS, b.P99MS)
			if b.P50MS > 0 {
				fastest = min(fastest, b.P50MS)
			}
		}
		axes.markRows = max(axes.markRows, min(len(axes.visibleMarks(arm.Marks)), maxMarkRows))
	}
	axes.requests, axes.loads = countScale(requests), countScale(loads)
	// At least 1 to 10 ms, so that the jitter of a quiet arm does not look like an event.
	axes.latency = logScale(min(max(fastest, 0.1), 1), max(slowest, 10), 4, Millis)
	return axes
}

// countingTime is long enough for the bars to hold a fair number of requests. With a
// few in each, chance turns the strip into a barcode.
func (a Axes) countingTime(arms []run.Arm) int64 {
	const enoughRequests, fewestBars = 40, 30
	var perBucket float64
	for _, arm := range arms {
		var requests int64
		buckets := a.visible(arm.Buckets)
		for _, b := range buckets {
			requests += b.Count(run.Outcomes...)
		}
		perBucket = max(perBucket, arm.Workload.Rate*run.BucketWidth.Seconds(), float64(requests)/float64(max(len(buckets), 1)))
	}
	chosen := bucketMS
	for _, ms := range []int64{200, 500, 1000} {
		if perBucket*float64(chosen/bucketMS) < enoughRequests && fewestBars*ms <= a.toMS-a.fromMS {
			chosen = ms
		}
	}
	return chosen
}

// bars returns the arm's visible buckets, added up over countMS.
func (a Axes) bars(arm run.Arm) []run.Bucket { return widen(a.visible(arm.Buckets), a.countMS) }

// visible trims buckets, which are in order of time, to the window.
func (a Axes) visible(buckets []run.Bucket) []run.Bucket {
	for len(buckets) > 0 && buckets[0].StartMS+bucketMS <= a.fromMS {
		buckets = buckets[1:]
	}
	for len(buckets) > 0 && buckets[len(buckets)-1].StartMS >= a.toMS {
		buckets = buckets[:len(buckets)-1]
	}
	return buckets
}

func sum(counts map[run.Outcome]int64, outcomes ...run.Outcome) int64 {
	var total int64
	for _, outcome := range outcomes {
		total += counts[outcome]
	}
	return total
}
