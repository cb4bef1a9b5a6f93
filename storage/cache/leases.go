package cache

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/fence"
	"github.com/stampede/stampede/storage/cache/internal/loads"
)

// leases keeps entries in Redis, and lets only the holder of a key's fill lease
// store it. A write revokes the lease, so a load that began before the write
// cannot store what it read.
type leases[V any] struct {
	*fenced[V]
	loads flights[V] // by lease and key: the loads that this instance has a lease for
	// grace keeps a value in Redis past its TTL, so that it can be served stale.
	grace time.Duration
}

func newLeases[V any](c *core[V]) *leases[V] {
	return &leases[V]{fenced: newFenced(c), loads: newFlights[V](c.tasks)}
}

// request says what a reader wants from Redis.
type request[V any] struct {
	key string
	// old, if set, is an entry that the reader has and does not want again.
	old *entry[V]
	// maxOverdue is how long past its TTL a cached entry is still of use.
	maxOverdue time.Duration
	// accepts, if set, can refuse an entry that somebody else loaded.
	accepts func(*entry[V]) bool
	// backoff is set if the reader can do without a load. After a failed load,
	// the fleet's readers of that kind try no other for this long.
	backoff time.Duration
	// fetch is set if the request is made for all the readers of a shared fetch.
	fetch *fetch[V]
}

// takes reports whether the reader can use e. One that waited for a load takes
// its result however short the TTL.
func (r request[V]) takes(e *entry[V], outcome Outcome) bool {
	if e == nil || (r.accepts != nil && !r.accepts(e)) {
		return false
	}
	overdue := e.overdue()
	return outcome == Waited || overdue <= 0 || (e.mayBeStale() && overdue < r.maxOverdue)
}

var (
	errBackingOff      = errors.New("the last load failed a moment ago")
	errFailedElsewhere = errors.New("the origin has just failed twice for other instances that loaded this key")
	errFull            = errors.New("this Redis server is out of memory")
)

// resolve returns the entry from Redis, from a load under the fill lease, or
// from the load of whoever has that lease.
func (l *leases[V]) resolve(ctx context.Context, r request[V]) answer[V] {
	var unwanted []byte
	if r.old != nil {
		unwanted = r.old.header()
	}
	key, outcome, w := l.fence.Key(r.key), Hit, waiting{deadline: clock.Now() + l.Timeout}
	for clock.Now() < w.deadline {
		if err := l.interruption(ctx); err != nil {
			return failed[V](err)
		}
		found, err := l.fence.Look(ctx, key, unwanted, l.LockTTL, r.backoff > 0)
		if err != nil {
			return l.withoutRedis(ctx, r, err)
		}
		switch found.State {
		case fence.Cached:
			if e := l.decodeFound(found); r.takes(e, outcome) {
				return e.as(outcome)
			}
			unwanted = found.Data[:min(len(found.Data), headerSize)]
		case fence.Granted:
			return l.loadUnder(ctx, found.Lease, r)
		case fence.Taken:
			if a, ok := l.awaitLoad(ctx, found.Lease, r, &w); ok {
				return a
			}
			outcome = Waited
		case fence.Held:
			if !l.awaitWriter(ctx, r.key, &w) {
				return l.withoutCaching(ctx, r)
			}
		case fence.BackingOff:
			return failed[V](errBackingOff)
		case fence.Settling:
			return l.withoutCaching(ctx, r).from(Bypass)
		case fence.Full:
			if r.fetch != nil { // Nobody is writing the key, so local memory can still keep it.
				return l.bypass(ctx, r.key, errFull)
			}
			return l.withoutRedis(ctx, r, errFull)
		}
	}
	return failed[V](ErrWaitTimeout)
}

func (l *leases[V]) decodeFound(found fence.Found) *entry[V] {
	if found.Partial {
		return nil
	}
	return l.decode(found.Data)
}

// awaitLoad waits for somebody else's load. This reader has just seen the lease
// alive, so that load is current for it, even if a write now revokes the lease.
// Without that, a key that is written faster than it loads would starve its readers.
func (l *leases[V]) awaitLoad(ctx context.Context, lease fence.Lease, r request[V], w *waiting) (a answer[V], ok bool) {
	if here := l.loads.Find(string(lease) + r.key); here != nil {
		loads.Pass(ctx)
		return await(ctx, here).joined(), true
	}
	w.leases = append(w.leases, lease)
	mail := l.watch(ctx, r.key, lease, w.deadline)
	seen := slices.Index(w.leases, mail.Lease)
	if seen < 0 {
		return a, false
	}
	w.leases = w.leases[seen+1:]
	if mail.Failed {
		// One failure may be that instance's own trouble, so this reader tries for the lease again.
		w.failures++
		return failed[V](errFailedElsewhere), w.failures == 2
	}
	if e := l.decode(mail.Data); r.takes(e, Waited) {
		return e.as(Waited), true
	}
	return a, false
}
