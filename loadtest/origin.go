package loadtest

import (
	"cmp"
	"slices"
	"time"
)

// loadEvent is the start (+1) or end (-1) of a load at some instance's origin.
type loadEvent struct {
	at     time.Duration // from the start of the arm; negative during a warm-up
	change int64
}

// originLoads merges the events of all instances into loads and loads in flight.
type originLoads struct {
	pending               []loadEvent
	swept                 time.Duration
	total, inFlight, peak int64
}

// sweep counts the events up to a time that every instance has reported past.
// Those after the arm's end go into its last bucket.
func (o *originLoads) sweep(until, end time.Duration, r *recorder) {
	slices.SortFunc(o.pending, func(a, b loadEvent) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.change, b.change))
	})
	for len(o.pending) > 0 && o.pending[0].at <= until {
		event := o.pending[0]
		o.pending = o.pending[1:]
		o.advance(min(event.at, end-1), r)
		o.inFlight += event.change
		if event.change < 0 {
			continue
		}
		o.total++
		o.peak = max(o.peak, o.inFlight)
		if event.at > -warmupSlack {
			b := r.bucket(min(event.at, end-1))
			b.Loads++
			b.InFlight = max(b.InFlight, o.inFlight)
		}
	}
	o.advance(min(until, end-1), r)
}

// warmupSlack allows for the error in lining up an instance's clock with ours.
const warmupSlack = time.Millisecond

// advance carries the loads in flight into each bucket that begins by the given time.
func (o *originLoads) advance(to time.Duration, r *recorder) {
	for next := o.swept.Truncate(BucketWidth) + BucketWidth; next <= to; next += BucketWidth {
		b := r.bucket(next)
		b.InFlight = max(b.InFlight, o.inFlight)
	}
	o.swept = max(o.swept, to)
}
