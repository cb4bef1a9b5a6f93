package cache

import (
	"bytes"
	"context"
	"crypto/rand"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/link"
	"github.com/stampede/stampede/storage/cache/internal/loads"
)

// Locked lets one reader in the whole fleet load a missing key, under a Redis
// lock with a token and a TTL.
//
// Everybody else waits, at every expiry; one who waits longer than
// Options.Timeout gets [ErrWaitTimeout], never a trip to the origin. The lock
// saves loads but does not order writes, which race with loads as in [Simple].
// A hit costs a round trip and a decode.
const Locked Strategy = "locked"

var lockedProfile = Profile{
	Strategy:       Locked,
	How:            "On a miss, one reader in the whole fleet takes a lock in Redis and loads the item. Everyone else waits until the value appears.",
	LoadsPerExpiry: "one",
	WhoWaits:       "everyone who misses",
	Staleness:      staleAfterRace,
	OutsideWrite:   oneTTL,
	WithoutRedis:   everyReadLoads,
	Cost:           roundTripAndDecode,
	Guarantees:     OneLoadPerInstance | OneLoadPerFleet | SharedWrites | DurableWrites,
	tier:           plainRedis,
	encodes:        true,
}

type locked[V any] struct {
	*store[V]
	flights flights[V] // one reader per instance contends for the lock
}

func newLocked[V any](c *core[V]) strategy[V] {
	return &locked[V]{newStore(c), newFlights[V](c.tasks)}
}

// check also tries the script that releases a lock.
func (l *locked[V]) check(ctx context.Context) error {
	if err := l.store.check(ctx); err != nil {
		return err
	}
	return link.Explain(unlockScript.Run(ctx, l.client, []string{l.prefix + "check"}, rand.Text()).Err())
}

func (l *locked[V]) get(ctx context.Context, key string) answer[V] {
	cached, err := l.lookup(ctx, key)
	switch {
	case err != nil:
		return l.withoutRedis(ctx, key, err)
	case cached != nil:
		return cached.as(Hit)
	}
	return l.flights.do(ctx, key, func(ctx context.Context, _ *fetch[V]) answer[V] {
		return l.loadOrWait(ctx, key)
	})
}

func (l *locked[V]) loadOrWait(ctx context.Context, key string) answer[V] {
	lockKey, token := l.redisKey(key, 0)+":lock", rand.Text()
	var earlier []byte // the header of a result that was there before this reader waited
	for began := clock.Now(); clock.Now()-began < l.Timeout; {
		mine, err := l.setIfAbsent(ctx, lockKey, token, l.LockTTL)
		if err != nil {
			return l.withoutRedis(ctx, key, err)
		}
		if mine {
			defer l.unlock(ctx, lockKey, token)
			defer l.keepLocked(ctx, lockKey, token)()
			return l.fillAndHandOver(ctx, key)
		}
		loads.Pass(ctx)
		if earlier == nil {
			earlier = []byte{}
			if found, _ := l.lookupAnyAge(ctx, key); found != nil && found.overdue() > 0 {
				earlier = found.header()
			}
		}
		if !clock.Sleep(ctx, clock.PollPause(began)) {
			return failed[V](ErrClosed)
		}
		if found, _ := l.lookupAnyAge(ctx, key); found != nil && !bytes.Equal(found.header(), earlier) {
			return found.as(Waited)
		}
	}
	return failed[V](ErrWaitTimeout)
}

// handOverTime lets every waiting instance take a look.
const handOverTime = 200 * time.Millisecond

// fillAndHandOver leaves even a result that is not to be cached, such as an
// absence, for those who wait. Otherwise they would each load it in turn.
func (l *locked[V]) fillAndHandOver(ctx context.Context, key string) answer[V] {
	a := l.fillUnlessCached(ctx, key)
	if a.err == nil && !a.cacheable() {
		l.warn("a loaded value was not shared", l.set(ctx, key, a.entry, handOverTime, false))
	}
	return a
}
