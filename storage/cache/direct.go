package cache

import "context"

// Direct is no cache: every read loads. It is never outdated, and is the
// baseline that the others must beat.
const Direct Strategy = "direct"

var directProfile = Profile{
	Strategy:       Direct,
	How:            "There is no cache. Every read goes to the database.",
	LoadsPerExpiry: "one per read",
	WhoWaits:       "everyone",
	Staleness:      neverOutdated,
	OutsideWrite:   "not at all",
	WithoutRedis:   "does not use it",
	Cost:           "a load per read",
	Guarantees:     SharedWrites | NoOutdatedReads | Linearizable | DurableWrites,
	tier:           nowhere,
}

type direct[V any] struct{ *core[V] }

func newDirect[V any](c *core[V]) strategy[V] { return direct[V]{c} }

func (d direct[V]) get(ctx context.Context, key string) answer[V] { return d.load(ctx, key) }

func (direct[V]) invalidate(context.Context, []string) error { return nil }
