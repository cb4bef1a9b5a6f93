package cache

import (
	"context"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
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
	OutsideWrite:   oneTTL,
	WithoutRedis:   "does not use it",
	Cost:           "a copy per instance",
	Guarantees:     OneLoadPerInstance | DurableWrites | LocalCopies,
	tier:           memoryOnly,
}

// memory is a local copy of whatever strategy lies below it.
type memory[V any] struct {
	*localMemory[V]
	below    strategy[V]
	freshFor func(*entry[V]) time.Duration
}

func newMemory[V any](c *core[V]) strategy[V] {
	c.useLocalMemory()
	return &memory[V]{localMemory: c.local, below: newDirect(c), freshFor: (*entry[V]).remaining}
}

func (m *memory[V]) peek(key string, now clock.Instant) *entry[V] {
	if cached := m.localMemory.get(key); cached != nil && now < clock.Instant(cached.plainUntil.Load()) {
		return &cached.entry
	}
	return nil
}

func (m *memory[V]) get(ctx context.Context, key string) answer[V] {
	return m.flights.do(ctx, key, func(ctx context.Context, f *fetch[V]) answer[V] {
		if cached := m.peek(key, clock.Now()); cached != nil { // The previous fetch has just ended.
			return cached.as(Hit)
		}
		a := m.below.get(ctx, key)
		if a.cacheable() {
			m.keep(f, key, m.newItem(key, a.entry, m.freshFor(a.entry)))
		}
		return a
	})
}

func (m *memory[V]) invalidate(ctx context.Context, keys []string) error {
	// The layer below comes first, or a reader could bring the old value back up.
	defer m.forgetEach(keys)
	return m.below.invalidate(ctx, keys)
}

func (m *memory[V]) check(ctx context.Context) error {
	if below, ok := m.below.(checker); ok {
		return below.check(ctx)
	}
	return nil
}
