package cache

import "context"

// Simple is cache-aside: look in Redis, and on a miss load and store. A write
// commits, then deletes the key.
//
// It is the baseline, and keeps two weaknesses on purpose. Every reader that
// arrives during a load starts a load of its own: a stampede. And a load that
// read the row before a write can store it after that write's delete, so the
// old value stays for a whole TTL. A hit costs a round trip and a decode.
const Simple Strategy = "simple"

var simpleProfile = Profile{
	Strategy:       Simple,
	How:            "Each read looks in Redis and, on a miss, loads the item and stores it. Nothing coordinates the readers, so all who arrive during a load start their own.",
	LoadsPerExpiry: "rate × load time",
	WhoWaits:       "everyone who misses",
	Staleness:      staleAfterRace,
	OutsideWrite:   oneTTL,
	WithoutRedis:   everyReadLoads,
	Cost:           roundTripAndDecode,
	Guarantees:     SharedWrites | DurableWrites,
	tier:           plainRedis,
	encodes:        true,
}

type simple[V any] struct{ *store[V] }

func newSimple[V any](c *core[V]) strategy[V] { return &simple[V]{newStore(c)} }

func (s *simple[V]) get(ctx context.Context, key string) answer[V] {
	cached, err := s.lookup(ctx, key)
	switch {
	case err != nil:
		return s.withoutRedis(ctx, key, err)
	case cached != nil:
		return cached.as(Hit)
	}
	return s.detached(ctx, func(ctx context.Context) answer[V] { return s.fill(ctx, key) })
}
