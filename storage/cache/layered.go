package cache

import "time"

// Layered puts a short-lived local copy over [Simple]. However hot a key is,
// each instance reads it from Redis once per Options.LocalTTL.
//
// It keeps its weakness on purpose: other instances see a write only when their
// copy runs out, and the layers' staleness adds up, since a copy can be taken
// just before the value expires in Redis.
const Layered Strategy = "layered"

var layeredProfile = Profile{
	Strategy:       Layered,
	How:            "Each instance keeps a short-lived copy of what it read from Redis. A hot key costs Redis one read per instance and local TTL, but other instances see a write late.",
	LoadsPerExpiry: "up to one per instance",
	WhoWaits:       "everyone who misses",
	Staleness:      "the local TTL after any write; both TTLs if a load races it",
	OutsideWrite:   "both TTLs",
	WithoutRedis:   "one load per instance and local TTL",
	Cost:           "a copy per instance",
	Guarantees:     OneLoadPerInstance | DurableWrites | LocalCopies,
	tier:           plainRedis,
	encodes:        true,
}

func newLayered[V any](c *core[V]) strategy[V] {
	freshFor := func(e *entry[V]) time.Duration {
		if !e.mayBeStale() {
			return min(c.LocalTTL, e.remaining())
		}
		return c.LocalTTL
	}
	c.useLocalMemory()
	return &memory[V]{localMemory: c.local, below: newSimple(c), freshFor: freshFor}
}
