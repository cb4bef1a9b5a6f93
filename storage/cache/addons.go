package cache

import (
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// AddOns compose with any strategy where they make sense. Zero means off,
// except that Coherent has defaults for the first four, which [Off] turns off.
type AddOns struct {
	// Jitter spreads each TTL by up to this share either way, so that values
	// loaded together do not expire together. From 0 to 1.
	Jitter float64
	// NegativeTTL is how long to remember that the origin lacks a key.
	NegativeTTL time.Duration
	// OriginLimit is the most loads that this cache runs at once. One more
	// waits up to OriginWait for its turn, then fails with ErrOverloaded.
	OriginLimit int
	OriginWait  time.Duration
	// SharedLimit is a limit for several caches, in place of OriginLimit.
	SharedLimit *Limit
	// Bloom keeps loads of absent keys from the origin. Every cache that writes
	// to the origin must have it.
	Bloom *Bloom
	// Copies stores each value under this many keys, in different cluster
	// slots. A read picks one; a write touches all.
	Copies int
	// Gutter is a spare Redis for use while the main one fails. It keeps values
	// for GutterTTL (default: 1 s, at most TTL).
	Gutter    redis.UniversalClient
	GutterTTL time.Duration
}

// Off turns off a setting whose zero means a default: Jitter, NegativeTTL,
// OriginLimit, OriginWait or Options.StaleIfError.
const Off = -1

// MaxCopies is the limit on AddOns.Copies.
const MaxCopies = 64

// Check names the first add-on that is out of range.
func (a AddOns) Check() error {
	switch {
	case a.Jitter != Off && !(a.Jitter >= 0 && a.Jitter <= 1):
		return fmt.Errorf("jitter must be between 0 and 1, not %v", a.Jitter)
	case a.NegativeTTL < Off || a.NegativeTTL > maxTTL:
		return fmt.Errorf("the negative TTL must be between 0 and ten years, not %v", a.NegativeTTL)
	case a.OriginLimit < Off:
		return fmt.Errorf("the origin limit must not be negative, not %d", a.OriginLimit)
	case a.SharedLimit != nil && a.OriginLimit > 0:
		return errors.New("set OriginLimit or SharedLimit, not both")
	case a.SharedLimit != nil && (a.SharedLimit.limit == nil || a.SharedLimit.limit.Size() < 1):
		return errors.New("SharedLimit must come from NewLimit, and allow at least one load")
	case a.Copies < 0 || a.Copies > MaxCopies:
		return fmt.Errorf("copies must be between 0 and %d, not %d", MaxCopies, a.Copies)
	case a.GutterTTL < 0 || a.OriginWait < Off:
		return fmt.Errorf("GutterTTL and OriginWait must not be negative, not %v and %v", a.GutterTTL, a.OriginWait)
	}
	return nil
}

// For returns the add-ons that make sense with a strategy, and the reason for
// each one that it left out.
func (a AddOns) For(p Profile) (fitting AddOns, refusals []error) {
	refuse := func(addOn, reason string) {
		refusals = append(refusals, fmt.Errorf("%s cannot use %s: %s", p.Strategy, addOn, reason))
	}
	if a.Jitter > 0 && p.tier == nowhere {
		a.Jitter = 0
		refuse("jitter", "it caches nothing")
	}
	if a.NegativeTTL > 0 && p.tier == nowhere {
		a.NegativeTTL = 0
		refuse("negative caching", "it caches nothing")
	}
	if p.tier == plainRedis {
		return a, refusals
	}
	reason := "a write holds a key in one place in Redis, so a second copy elsewhere could keep the old value"
	if !p.UsesRedis() {
		reason = "it keeps nothing in Redis"
	}
	if a.Copies > 1 {
		a.Copies = 0
		refuse("copies", reason)
	}
	if a.Gutter != nil {
		a.Gutter = nil
		refuse("a gutter", reason)
	}
	return a, refusals
}
