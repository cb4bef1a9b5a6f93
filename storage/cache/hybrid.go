package cache

import (
	"context"

	"github.com/google/uuid"
)

// Hybrid keeps decoded values in local memory, and in Redis only a UUID per key.
// Every read checks that its copy was loaded under the UUID that Redis holds
// now; a write commits, then deletes the UUID.
//
// No read is outdated, unless Redis goes back in time and brings a deleted UUID
// with it. A hit costs a round trip, which concurrent reads share, and no decode.
// Each instance loads for itself. The TTL slides with every read, so
// Options.MaxAge bounds the harm of a delete that was lost.
const Hybrid Strategy = "hybrid"

var hybridProfile = Profile{
	Strategy:       Hybrid,
	How:            "Decoded items stay in local memory, and Redis holds only a UUID for each. Every read checks that UUID, and a write deletes it.",
	LoadsPerExpiry: "one per instance, plus one; a hot key expires only by age",
	WhoWaits:       "everyone who misses",
	Staleness:      "never, unless Redis loses a delete",
	WithoutRedis:   everyReadLoads,
	Cost:           "a shared round trip per hit; a copy per instance",
	Guarantees:     SharedWrites | NoOutdatedReads | DurableWrites,
	tier:           fencedRedis,
}

var nilUUID = uuid.Nil.String()

type hybrid[V any] struct {
	*core[V]
	local  *local[V]
	checks *checks[V]
}

func newHybrid[V any](c *core[V]) strategy[V] {
	return &hybrid[V]{core: c, local: newLocal(c), checks: &checks[V]{core: c}}
}

func (h *hybrid[V]) get(ctx context.Context, key string) answer[V] {
	token, err := h.checks.token(ctx, key)
	if err != nil {
		return h.bypass(ctx, key, err)
	}
	if token == "" {
		return h.detached(ctx, func(ctx context.Context) answer[V] { return h.firstFill(ctx, key) })
	}
	if held := h.current(key, token); held != nil {
		return held.as(Hit)
	}
	// Only readers who saw the same UUID share a load: it began after that UUID
	// was made, and no write has deleted the UUID since.
	return h.local.flights.do(ctx, token+key, func(ctx context.Context, f *flight[V]) answer[V] {
		if held := h.current(key, token); held != nil {
			return held.as(Hit)
		}
		a := h.load(ctx, key)
		if h.keeps(a.entry) {
			h.local.keep(f, h.copyUnder(token, key, a.entry))
		}
		return a
	})
}

// firstFill serves a key that has no UUID. No UUID vouches for this load, so
// its copy gets the nil UUID, which matches nothing: the next read loads again.
func (h *hybrid[V]) firstFill(ctx context.Context, key string) answer[V] {
	// Only if absent: replacing another reader's UUID would void its load.
	if _, err := h.setIfAbsent(ctx, h.redisKey(key, 0), uuid.NewString(), h.jittered(h.TTL)); err != nil {
		return h.bypass(ctx, key, err)
	}
	a := h.load(ctx, key)
	if h.keeps(a.entry) {
		held := h.copyUnder(nilUUID, key, a.entry)
		h.local.copies.SetIfAbsent(held.key, held)
	}
	return a
}

func (h *hybrid[V]) current(key, token string) *localCopy[V] {
	now := clock()
	if held := h.local.get(key, now); held != nil && held.token == token && now < held.freshUntil {
		return held
	}
	return nil
}

func (h *hybrid[V]) copyUnder(token, key string, e *entry[V]) *localCopy[V] {
	freshFor := h.jittered(h.MaxAge)
	if e.absent {
		freshFor = e.remaining()
	}
	held := h.local.newCopy(key, e, freshFor)
	held.token = token
	return held
}

func (h *hybrid[V]) invalidate(ctx context.Context, key string) error {
	defer h.local.forget(key)
	return h.Redis.Del(ctx, h.redisKey(key, 0)).Err()
}
