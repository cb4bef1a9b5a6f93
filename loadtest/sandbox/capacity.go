package sandbox

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

// database models a server that shares its time among its loads. Up to its
// capacity each runs at full speed; with twice as many in flight, each runs at
// half speed. That is how a stampede keeps itself alive: the more loads there
// are, the later the first one fills the cache, and the more readers miss.
//
// All loads advance at the same speed, so one clock serves them all. It counts
// the work that a load would have got done had it been in flight from the start.
type database struct {
	capacity int64 // zero is unlimited

	mu        sync.Mutex
	here      int64 // loads in flight on this instance
	elsewhere int64 // and on the others, as the runner last said

	work    time.Duration
	workAt  time.Time
	waiting []*stretchedLoad // in the order in which they will end
	timer   *time.Timer
}

type stretchedLoad struct {
	endsAt time.Duration // on the clock of work
	ended  chan struct{}
}

// serve runs query at once, and then holds its caller for as long as the query
// would have taken on the shared server.
func (d *database) serve(ctx context.Context, query func()) error {
	load, began := &stretchedLoad{ended: make(chan struct{})}, time.Now()
	d.change(func() { d.here, load.endsAt = d.here+1, d.work })
	defer d.change(func() {
		d.here--
		if i := slices.Index(d.waiting, load); i >= 0 {
			d.waiting = slices.Delete(d.waiting, i, i+1)
		}
	})
	query()
	took := time.Since(began)
	d.change(func() {
		load.endsAt += took
		i, _ := slices.BinarySearchFunc(d.waiting, load, func(a, b *stretchedLoad) int { return cmp.Compare(a.endsAt, b.endsAt) })
		d.waiting = slices.Insert(d.waiting, i, load)
	})
	select {
	case <-load.ended:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *database) setElsewhere(loads int64) { d.change(func() { d.elsewhere = loads }) }

// change advances the clock at the speed that held until now, applies a change that may
// alter that speed, and sets the timer for the next load to end.
func (d *database) change(apply func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	if d.here > 0 {
		d.work += time.Duration(float64(now.Sub(d.workAt)) / d.slowdown())
	}
	d.workAt = now
	apply()

	const rounding = time.Microsecond
	for len(d.waiting) > 0 && d.waiting[0].endsAt <= d.work+rounding {
		close(d.waiting[0].ended)
		d.waiting = d.waiting[1:]
	}
	if d.timer != nil {
		d.timer.Stop()
	}
	if len(d.waiting) > 0 {
		left := time.Duration(float64(d.waiting[0].endsAt-d.work) * d.slowdown())
		d.timer = time.AfterFunc(left, func() { d.change(func() {}) })
	}
}

func (d *database) slowdown() float64 {
	if d.capacity <= 0 {
		return 1
	}
	return max(float64(d.here+d.elsewhere)/float64(d.capacity), 1)
}
