package cache

import "context"

// Singleflight is [Simple] with one load per key and process: readers who miss
// while a load runs wait for it.
//
// Each instance still loads for itself, and writes race with loads as in Simple.
// A hit costs a round trip and a decode.
const Singleflight Strategy = "singleflight"

var singleflightProfile = Profile{
	Strategy:       Singleflight,
	How:            "The first reader who misses loads the item, and the others in the same process wait for that load. Each instance still loads for itself.",
	LoadsPerExpiry: "one per instance",
	WhoWaits:       "everyone who misses",
	Staleness:      staleAfterRace,
	OutsideWrite:   oneTTL,
	WithoutRedis:   everyReadLoads,
	Cost:           roundTripAndDecode,
	Guarantees:     OneLoadPerInstance | SharedWrites | DurableWrites,
	tier:           plainRedis,
	encodes:        true,
}

type singleflight[V any] struct {
	*store[V]
	flights flights[V]
}

func newSingleflight[V any](c *core[V]) strategy[V] {
	return &singleflight[V]{newStore(c), newFlights[V](c.tasks)}
}

func (s *singleflight[V]) get(ctx context.Context, key string) answer[V] {
	cached, err := s.lookup(ctx, key)
	switch {
	case err != nil:
		return s.withoutRedis(ctx, key, err)
	case cached != nil:
		return cached.as(Hit)
	}
	return s.flights.do(ctx, key, func(ctx context.Context, _ *fetch[V]) answer[V] {
		return s.fillUnlessCached(ctx, key)
	})
}

func (s *singleflight[V]) invalidate(ctx context.Context, keys []string) error {
	for _, key := range keys {
		s.flights.Forget(key)
	}
	return s.store.invalidate(ctx, keys)
}
