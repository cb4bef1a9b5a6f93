// Package loads calls the origin for a cache. It keeps the calls within a
// limit, gives them a context that belongs to no reader, lets them use caches
// themselves without deadlock, and gathers a page's keys into one call.
package loads

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
)

// Origin runs the loads of one cache.
type Origin struct {
	Timeout time.Duration
	// Limit may be nil.
	Limit *Limit
	// Carry, if set, adds what it wants of a reader's context to a load's.
	Carry func(load, reader context.Context) context.Context

	// Calls counts those that reached the origin, and Nanos is their total time.
	Calls, Nanos, InFlight, Shed atomic.Int64
}

// load is one call that is under way.
type load struct {
	context.Context
	origin *Origin
	keys   []string

	mu       sync.Mutex
	hasTurn  bool // it counts against the limit
	finished bool
	reading  int // how many reads of a cache it is waiting for
}

type loadKey struct{}

// Value hides the reader's values. The result is shared with other readers, so
// it must not depend on one reader's transaction, tenant or rights.
func (l *load) Value(key any) any {
	if key == (loadKey{}) {
		return l
	}
	return nil
}

// AfterFunc lets contexts that derive from a load follow it without a goroutine.
func (l *load) AfterFunc(f func()) (stop func() bool) { return context.AfterFunc(l.Context, f) }

// Call runs query, which loads keys from the origin.
func Call[T any](reader context.Context, o *Origin, keys []string, query func(context.Context) (T, error)) (T, error) {
	return tasks.Guarded(reader, o.Timeout, func(ctx context.Context) (none T, err error) {
		l := &load{Context: ctx, origin: o, keys: keys}
		if o.Limit != nil {
			if !o.Limit.Acquire(ctx) {
				o.Shed.Add(1)
				return none, fmt.Errorf("%w: shed by the limit of %d loads", ErrOverloaded, o.Limit.size)
			}
			l.hasTurn = true
			defer l.finish()
		}
		o.Calls.Add(1)
		o.InFlight.Add(1)
		defer func(began clock.Instant) {
			o.InFlight.Add(-1)
			o.Nanos.Add(int64(clock.Now() - began))
		}(clock.Now())

		if ctx = l; o.Carry != nil {
			ctx = o.Carry(l, reader)
		}
		return query(ctx)
	})
}

// ErrCycle means that loads are waiting for each other.
var ErrCycle = errors.New("a load needs its own key, directly or through other loads")

// Nested prepares for a read of key that may have to wait. If ctx is that of a
// load, the load stops counting against its limit until done is called.
// Otherwise the loads of many children could leave no room for their parent's.
//
// If apart is set, the key is in a batch that waits for this very read. The
// caller must then load it alone, and wait for nobody.
func (o *Origin) Nested(ctx context.Context, key string) (done func(), apart bool, err error) {
	l, nested := ctx.Value(loadKey{}).(*load)
	if !nested {
		return func() {}, false, nil
	}
	wanted := node{o, key}
	if apart, err = waits.add(l, wanted); err != nil {
		return nil, false, err
	}
	l.pause()
	return func() {
		waits.remove(l, wanted)
		l.resume()
	}, apart, nil
}

func (l *load) pause() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reading++
	l.giveUpTurn()
}

func (l *load) resume() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reading--; l.reading == 0 && l.origin.Limit != nil && !l.finished {
		l.hasTurn = l.origin.Limit.semaphore.Acquire(l.Context, 1) == nil
	}
}

func (l *load) finish() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.finished = true
	l.giveUpTurn()
}

func (l *load) giveUpTurn() {
	if l.hasTurn {
		l.hasTurn = false
		l.origin.Limit.Release()
	}
}
