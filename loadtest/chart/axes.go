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
	var requests, loads int64
	fastest, slowest := math.Inf(1), 0.0
	for _, arm := range arms {
		for _, b := range axes.visible(arm.Buckets) {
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
