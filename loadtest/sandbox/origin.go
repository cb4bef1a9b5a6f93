package sandbox

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/stampede/stampede/loadtest/caches"
	"github.com/stampede/stampede/storage/catalog"
)

type loadFunc = func(ctx context.Context, key string) (*catalog.Item, error)

// maxEvents limits the events that a sandbox holds, in case its runner has stopped
// collecting them.
const maxEvents = 1 << 20

var errOriginDown = caches.DatabaseError{Err: errors.New("it is down, as this run asked")}

// origin sits between a sandbox's cache and the database. It records each load, and
// applies the database's faults and capacity.
type origin struct {
	began    time.Time
	database database

	mu     sync.Mutex
	fault  OriginFault
	events []time.Duration
	first  int
}

func (o *origin) setFault(fault OriginFault) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.fault = fault
}

// unlessDown makes a call to the database, unless the run has taken the database down.
func (o *origin) unlessDown(call func() error) error {
	o.mu.Lock()
	failing := o.fault.Failing
	o.mu.Unlock()
	if failing {
		return errOriginDown
	}
	return call()
}

func (o *origin) wrap(load loadFunc) loadFunc {
	return func(ctx context.Context, key string) (item *catalog.Item, err error) {
		fault := o.record(+1)
		defer o.record(-1)
		if fault.Failing {
			return nil, errOriginDown
		}
		query := func() {
			if fault.Delay > 0 {
				select {
				case <-time.After(fault.Delay):
				case <-ctx.Done():
					err = ctx.Err()
					return
				}
			}
			item, err = load(ctx, key)
		}
		if o.database.capacity == 0 {
			query()
		} else if late := o.database.serve(ctx, query); late != nil {
			return nil, late
		}
		return item, err
	}
}

// record notes a load's start (+1) or end (-1), and returns the faults in force.
func (o *origin) record(sign time.Duration) OriginFault {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.events) < maxEvents {
		o.events = append(o.events, sign*max(time.Since(o.began), 1))
	}
	return o.fault
}

// report forgets the events that the runner has seen, and returns the rest.
func (o *origin) report(seen int) Report {
	o.mu.Lock()
	defer o.mu.Unlock()
	forget := min(max(seen-o.first, 0), len(o.events))
	o.events, o.first = slices.Delete(o.events, 0, forget), o.first+forget
	return Report{Now: time.Since(o.began), Events: slices.Clone(o.events), First: o.first}
}
