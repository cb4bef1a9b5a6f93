package cache

import "time"

// Strategy names one way to cache.
type Strategy string

// Profile describes a strategy in words, and declares its guarantees. The
// conformance suite holds each strategy to them.
type Profile struct {
	Strategy Strategy
	// How says in two sentences how it works.
	How string

	// The columns of the table for choosing.
	LoadsPerExpiry string
	WhoWaits       string
	Staleness      string
	OutsideWrite   string // how long a write that goes past the cache stays unseen
	WithoutRedis   string
	Cost           string

	Guarantees Guarantee
	tier       tier
	// encodes means that values pass through the Codec.
	encodes bool
	// defaults, if set, turns on add-ons that the user has left at zero.
	defaults func(a AddOns, ttl time.Duration) AddOns
}

// Guarantee is a set of promises.
type Guarantee uint

const (
	// OneLoadPerInstance means that simultaneous readers of a cold key in one
	// process share one load.
	OneLoadPerInstance Guarantee = 1 << iota
	// OneLoadPerFleet means that they do so across processes too.
	OneLoadPerFleet
	// SharedWrites means that, with no load in flight, the next read on any
	// instance sees a write.
	SharedWrites
	// NoOutdatedReads means that no read sent after a write was acknowledged
	// returns an older value, whatever loads are in flight or links are cut, and
	// even if Redis comes back with older data. A writer that dies leaves no old value.
	NoOutdatedReads
	// Linearizable adds that once any reader has seen a write, no later one sees the older value.
	Linearizable
	// BackgroundRefresh means that a key which is read often is reloaded while nobody waits.
	BackgroundRefresh
	// GroupInvalidation means that InvalidateTag, Clear and Config.Changes work.
	GroupInvalidation
	// StaleIfError means that an expired value is served while the origin fails.
	StaleIfError
	// DurableWrites means that an acknowledged write is in the origin.
	DurableWrites
	// LocalCopies means that each instance keeps decoded values, within Options.MaxMemory.
	LocalCopies
)

// Promises reports whether the strategy gives all of g.
func (p Profile) Promises(g Guarantee) bool { return p.Guarantees&g == g }

// Caches reports whether the strategy keeps values anywhere.
func (p Profile) Caches() bool { return p.tier != nowhere }

// UsesRedis reports whether the strategy needs Config.Redis.
func (p Profile) UsesRedis() bool { return p.tier >= plainRedis }

// tier is where a strategy keeps values, which decides the add-ons that fit.
type tier int

const (
	nowhere     tier = iota
	memoryOnly       // in this process alone
	plainRedis       // under keys that anybody may set
	fencedRedis      // behind a token that a write revokes
)

// Phrases that several profiles share.
const (
	staleAfterRace     = "one TTL, if a load races a write"
	oneTTL             = "one TTL"
	neverOutdated      = "never"
	everyReadLoads     = "every read loads"
	roundTripAndDecode = "a round trip and a decode per hit"
	scriptAndDecode    = "a script call and a decode per hit"
)
