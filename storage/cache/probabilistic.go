package cache

import (
	"context"
	"math/rand/v2"

	"github.com/stampede/stampede/storage/cache/expiry"
)

// Probabilistic is XFetch (Vattani, Chierichetti and Lowenstein, 2015). Each hit
// may refresh the value early, with a chance that grows as the expiry nears and
// with the time that the last load took. A hot key is so renewed before it
// expires, with no coordination at all.
//
// A cold key still stampedes, a rarely read key still expires, and the reader
// who draws a refresh waits for it. Writes race with loads as in [Simple]. A hit
// costs a round trip and a decode.
const Probabilistic Strategy = "probabilistic"

var probabilisticProfile = Profile{
	Strategy:       Probabilistic,
	How:            "Each hit rolls a die that grows more likely to come up as the expiry nears. The reader who wins reloads the item early, so a hot key never runs out.",
	LoadsPerExpiry: "a few, early; a stampede when cold",
	WhoWaits:       "the readers who refresh",
	Staleness:      staleAfterRace,
	OutsideWrite:   oneTTL,
	WithoutRedis:   everyReadLoads,
	Cost:           roundTripAndDecode,
	Guarantees:     SharedWrites | DurableWrites,
	tier:           plainRedis,
	encodes:        true,
}

type probabilistic[V any] struct{ *store[V] }

func newProbabilistic[V any](c *core[V]) strategy[V] { return &probabilistic[V]{newStore(c)} }

func (p *probabilistic[V]) get(ctx context.Context, key string) answer[V] {
	cached, err := p.lookup(ctx, key)
	if err != nil {
		return p.withoutRedis(ctx, key, err)
	}
	if cached != nil && !expiry.RefreshEarly(cached.remaining(), cached.loadTime, p.Beta, rand.Float64()) {
		return cached.as(Hit)
	}
	loaded := p.detached(ctx, func(ctx context.Context) answer[V] { return p.fill(ctx, key) })
	switch {
	case cached == nil:
		return loaded
	case loaded.err != nil:
		return cached.as(Early) // it had not expired, so the reader need not fail
	}
	return loaded.as(Early)
}
