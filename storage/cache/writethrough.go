package cache

import "context"

// WriteThrough stores each write in Redis after it commits, so the next read
// is a hit. Reads that miss go through one load per process, as in [Singleflight].
//
// It keeps its weakness on purpose: two writers can commit in one order and set
// in the other, which leaves the older value for a TTL; so can a load that races
// a write. Every write is cached, whether or not anybody reads it.
const WriteThrough Strategy = "write-through"

var writeThroughProfile = Profile{
	Strategy:       WriteThrough,
	How:            "A write goes to the database and then into Redis, so the next read is a hit. A miss is read through, once per instance.",
	LoadsPerExpiry: "one per instance; none after a write",
	WhoWaits:       "everyone who misses",
	Staleness:      "one TTL, if a load or another write races a write",
	OutsideWrite:   oneTTL,
	WithoutRedis:   everyReadLoads,
	Cost:           roundTripAndDecode + "; an encode per write",
	Guarantees:     OneLoadPerInstance | SharedWrites | DurableWrites,
	tier:           plainRedis,
	encodes:        true,
}

type writeThrough[V any] struct{ singleflight[V] }

func newWriteThrough[V any](c *core[V]) strategy[V] {
	return &writeThrough[V]{singleflight[V]{newStore(c), newFlights[V](c.tasks)}}
}

func (w *writeThrough[V]) put(ctx context.Context, key string, value V) (V, error) {
	keys := []string{key}
	invalidate := func(ctx context.Context) error { return w.invalidate(ctx, keys) }
	return w.save(ctx, key, value, func(ctx context.Context, commit commitFunc, saved *V) error {
		return w.commitThen(ctx, keys, commit, func(ctx context.Context) error {
			w.flights.Forget(key)
			w.clearGutter(ctx, keys)
			if e := w.newEntry(key, *saved, false, 0); e.cacheable() && w.set(ctx, key, e, e.redisTTL(0), true) == nil {
				return nil
			}
			return invalidate(ctx) // The new value cannot be cached, so the old one must go.
		}, invalidate)
	})
}
