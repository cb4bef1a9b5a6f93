package cache

import (
	"context"
	"time"
)

// Memory keeps decoded values in this process alone. Nothing is faster.
//
// It keeps its weakness on purpose: an instance never hears of another's
// writes, and serves the old value until the TTL ends. Each instance loads and
// holds its own copy.
const Memory Strategy = "memory"

var memoryProfile = Profile{
	Strategy:       Memory,
	How:            "Each instance keeps decoded items in its own memory until their TTL ends. It never hears of a write on another instance.",
	LoadsPerExpiry: "one per instance",
	WhoWaits:       "everyone who misses",
	Staleness:      "one TTL, after any write on another instance",
	WithoutRedis:   "does not use it",
	Cost:           "a copy per instance",
	Guarantees:     OneLoadPerInstance | DurableWrites,
	tier:           memoryOnly,
}

// memory is a local copy of whatever strategy lies below it.
type memory[V any] struct {
	*core[V]
	local    *local[V]
	below    strategy[V]
	freshFor func(*entry[V]) time.Duration
}

func newMemory[V any](c *core[V]) strategy[V] {
	return &memory[V]{core: c, local: newLocal(c), below: newDirect(c), freshFor: (*entry[V]).remaining}
}

func (m *memory[V]) get(ctx context.Context, key string) answer[V] {
	if held := m.fresh(key); held != nil {
		return held.as(Hit)
	}
	return m.local.flights.do(ctx, key, func(ctx context.Context, f *flight[V]) answer[V] {
		if held := m.fresh(key); held != nil { // the previous fetch has just ended
			return held.as(Hit)
		}
		a := m.below.get(ctx, key)
		if m.keeps(a.entry) {
			m.local.keep(f, m.local.newCopy(key, a.entry, m.freshFor(a.entry)))
		}
		return a
	})
}

func (m *memory[V]) fresh(key string) *localCopy[V] {
	now := clock()
	if held := m.local.get(key, now); held != nil && now < held.freshUntil {
		return held
	}
	return nil
}

func (m *memory[V]) invalidate(ctx context.Context, key string) error {
	// Below first, or a reader could bring the old value back up.
	defer m.local.forget(key)
	return m.below.invalidate(ctx, key)
}
