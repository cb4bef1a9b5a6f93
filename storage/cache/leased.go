package cache

import "context"

// Leased closes the race between loads and writes, as Facebook's memcache does.
// A miss hands out a fill lease, a write revokes it, and only a live lease may
// store the key. Other readers wait for the one who has it.
//
// The fleet loads a key once. No read is outdated, even if a writer dies or Redis
// comes back with older data. Readers wait at every expiry and after every write,
// and a hit costs a script call and a decode.
const Leased Strategy = "leased"

var leasedProfile = Profile{
	Strategy:       Leased,
	How:            "A miss hands one reader a lease while the others wait, and only a live lease may fill the key. A write revokes it, so an old row is never stored.",
	LoadsPerExpiry: "one",
	WhoWaits:       "everyone who misses",
	Staleness:      neverOutdated,
	OutsideWrite:   oneTTL,
	WithoutRedis:   everyReadLoads,
	Cost:           scriptAndDecode,
	Guarantees:     leaseGuarantees | DurableWrites,
	tier:           fencedRedis,
	encodes:        true,
}

// leaseGuarantees are those of every strategy that is built on leases.
const leaseGuarantees = OneLoadPerInstance | OneLoadPerFleet | SharedWrites | NoOutdatedReads

// leased is the mechanism of leases.go with nothing added.
type leased[V any] struct{ *leases[V] }

func newLeased[V any](c *core[V]) strategy[V] { return leased[V]{newLeases(c)} }

func (l leased[V]) get(ctx context.Context, key string) answer[V] {
	return l.resolve(ctx, request[V]{key: key})
}
