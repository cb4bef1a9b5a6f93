package record

import (
	"cmp"
	"slices"
	"time"

	"github.com/stampede/stampede/loadtest/run"
)

// clockSlack allows for the error in lining up an instance's clock with ours.
// A load that began earlier than this before the arm belongs to its warm-up.
const clockSlack = time.Millisecond

// OriginLoads merges the load events of all instances. For each bucket it counts
// the loads that began, and the most that were in flight at once.
type OriginLoads struct {
	pending               []loadEvent
	counted               time.Duration // events up to this time are in the buckets
	buckets               []bucketLoads
	total, inFlight, peak int64
}

type loadEvent struct {
	at     time.Duration
	change int64
}

type bucketLoads struct{ began, inFlight int64 }

// Add records that a load began (+1) or that loads ended (below 0). The time
// counts from the start of the arm, and is negative during a warm-up.
func (o *OriginLoads) Add(at time.Duration, change int64) {
	o.pending = append(o.pending, loadEvent{at, change})
}

// CountUpTo counts the events up to a time for which every instance has
// reported. Events after the arm's end go into its last bucket.
func (o *OriginLoads) CountUpTo(until, armEnd time.Duration) {
	slices.SortFunc(o.pending, func(a, b loadEvent) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.change, b.change))
	})
	for ; len(o.pending) > 0 && o.pending[0].at <= until; o.pending = o.pending[1:] {
		event := o.pending[0]
		bucket := o.advance(min(event.at, armEnd-1))
		if o.inFlight += event.change; event.change < 0 {
			continue
		}
		o.total, o.peak = o.total+1, max(o.peak, o.inFlight)
		if event.at > -clockSlack {
			bucket.began, bucket.inFlight = bucket.began+1, max(bucket.inFlight, o.inFlight)
		}
	}
	o.advance(min(until, armEnd-1))
}

// advance returns the bucket of the given time. A new bucket starts with the
// loads that are still in flight.
func (o *OriginLoads) advance(to time.Duration) *bucketLoads {
	for len(o.buckets) <= bucketIndex(to) {
		o.buckets = append(o.buckets, bucketLoads{inFlight: o.inFlight})
	}
	o.counted = max(o.counted, to)
	return &o.buckets[bucketIndex(to)]
}

// Fill adds the loads to the arm's totals and buckets.
func (o *OriginLoads) Fill(arm *run.Arm) {
	arm.Totals.OriginLoads, arm.Totals.PeakLoads = new(o.total), new(o.peak)
	for i := range arm.Buckets {
		b := &arm.Buckets[i]
		if index := bucketIndex(b.Start()); index < len(o.buckets) {
			b.Loads, b.InFlight = o.buckets[index].began, o.buckets[index].inFlight
		}
		b.Unfinished = b.Unfinished || b.Start()+run.BucketWidth > o.counted
	}
}
