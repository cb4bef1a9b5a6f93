package sandbox

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/stampede/stampede/storage/catalog"
)

type loadFunc = func(ctx context.Context, key string) (*catalog.Item, error)

// maxEvents limits the events that a sandbox holds, in case its runner has stopped
// collecting them.
const maxEvents = 1 << 20

var errOriginDown = errors.New("the database is failing, as this run asked")

// origin sits between a sandbox's cache and the database. It records each load, and
// applies the database faults.
type origin struct {
	began time.Time

	mu        sync.Mutex
	fault     OriginFault
	semaphore chan struct{} // nil at unlimited capacity
	events    []time.Duration
	first     int
}

func (o *origin) setFault(fault OriginFault) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if fault.Capacity != o.fault.Capacity {
		o.semaphore = nil
		if fault.Capacity > 0 {
			o.semaphore = make(chan struct{}, fault.Capacity)
		}
	}
	o.fault = fault
}

func (o *origin) wrap(load loadFunc) loadFunc {
	return func(ctx context.Context, key string) (*catalog.Item, error) {
		fault, semaphore := o.record(+1)
		defer o.record(-1)
		if fault.Failing {
			return nil, errOriginDown
		}
		if semaphore != nil {
			select {
			case semaphore <- struct{}{}:
				defer func() { <-semaphore }()
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
		if fault.Delay > 0 {
			select {
			case <-time.After(fault.Delay):
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
		return load(ctx, key)
	}
}

// record notes a load's start (+1) or end (-1), and returns the faults in force.
func (o *origin) record(sign time.Duration) (OriginFault, chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.events) < maxEvents {
		o.events = append(o.events, sign*max(time.Since(o.began), 1))
	}
	return o.fault, o.semaphore
}

// report forgets the events that the runner has seen, and returns the rest.
func (o *origin) report(seen int) Report {
	o.mu.Lock()
	defer o.mu.Unlock()
	forget := min(max(seen-o.first, 0), len(o.events))
	o.events, o.first = slices.Delete(o.events, 0, forget), o.first+forget
	return Report{Now: time.Since(o.began), Events: slices.Clone(o.events), First: o.first}
}
