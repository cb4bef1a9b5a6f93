package cache

import (
	"context"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/fence"
)

// Hybrid keeps decoded values in local memory, and in Redis only a random
// version for each key. Every read checks that its copy was loaded under the
// version that Redis holds now, and a write removes the version.
//
// No read is outdated. A hit costs a round trip, which concurrent reads share,
// and no decode. Each instance loads for itself. The TTL slides with every read,
// so a hot value is reloaded only at Options.MaxAge.
const Hybrid Strategy = "hybrid"

var hybridProfile = Profile{
	Strategy:       Hybrid,
	How:            "Decoded items stay in local memory, and Redis holds only a random version for each. Every read checks that version, and a write removes it.",
	LoadsPerExpiry: "one per instance, plus one; a hot key expires only by age",
	WhoWaits:       "everyone who misses",
	Staleness:      neverOutdated,
	OutsideWrite:   "20 TTLs, if it is read often",
	WithoutRedis:   everyReadLoads,
	Cost:           "a shared round trip per hit; a copy per instance",
	Guarantees:     SharedWrites | NoOutdatedReads | DurableWrites | LocalCopies,
	tier:           fencedRedis,
}

type hybrid[V any] struct{ *fenced[V] }

func newHybrid[V any](c *core[V]) strategy[V] {
	c.useLocalMemory()
	return hybrid[V]{newFenced(c)}
}

func (h hybrid[V]) get(ctx context.Context, key string) answer[V] {
	for w := (waiting{deadline: clock.Now() + h.Timeout}); ; {
		found, err := h.fence.Version(ctx, h.fence.Key(key), h.jittered(h.TTL))
		switch {
		case err != nil:
			return h.bypass(ctx, key, err)
		case found.State == fence.Taken:
			return h.getUnder(ctx, found.Lease, key)
		case found.State == fence.Granted:
			// The design that this follows keeps nothing from a read that found no
			// version, so the second read of a key loads too.
			return h.load(ctx, key)
		case found.State == fence.Settling:
			return h.loadAfterArrival(ctx, key).from(Bypass)
		case !h.awaitWriter(ctx, key, &w):
			return h.loadAfterArrival(ctx, key)
		}
	}
}

// getUnder answers a reader who has just seen the key's version. Only readers
// who saw the same version share a load: it began after that version was made,
// and no write had removed the version when they arrived.
func (h hybrid[V]) getUnder(ctx context.Context, version fence.Lease, key string) answer[V] {
	if cached := h.current(key, version); cached != nil {
		return cached.as(Hit)
	}
	return h.local.flights.do(ctx, string(version)+key, func(ctx context.Context, f *fetch[V]) answer[V] {
		if cached := h.current(key, version); cached != nil { // The previous load has just ended.
			return cached.as(Hit)
		}
		a := h.load(ctx, key)
		if a.cacheable() {
			freshFor := h.jittered(h.MaxAge)
			if !a.mayBeStale() {
				freshFor = a.remaining()
			}
			item := h.local.newItem(key, a.entry, freshFor)
			item.Value.version = version
			h.local.keep(f, key, item)
		}
		return a
	})
}

func (h hybrid[V]) current(key string, version fence.Lease) *localCopy[V] {
	if cached := h.local.get(key); cached != nil && cached.version == version && clock.Now() < cached.freshUntil {
		return cached
	}
	return nil
}

func (hybrid[V]) readsToWarm() int { return 2 }
