package cache

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// Config is what a cache needs. Name, TTL and Source.Load are required, and
// Redis for every strategy but Direct and Memory.
type Config[V any] struct {
	// Name is the prefix of this cache's Redis keys. Change it when V changes
	// in a way that old encodings would be misread.
	Name string
	// TTL is how long a loaded value stays fresh.
	TTL time.Duration
	// Redis is best made by Connect, which bounds the wait for a frozen server.
	Redis  redis.UniversalClient
	Source Source[V]

	// Codec defaults to JSON.
	Codec Codec[V]
	// Weigh returns the bytes that a value takes in memory. The default is
	// twice its encoded length.
	Weigh func(value V) int
	// Logger hears, at most every few seconds, of failures that the cache hid
	// from its callers. The default is slog.Default().
	Logger *slog.Logger

	Options
	AddOns
}

// Options tune the strategies. Zero means the default.
type Options struct {
	// Timeout bounds a load, a write, and the wait for somebody else's load.
	// Default: 10 s.
	Timeout time.Duration
	// MaxMemory bounds the values kept in this process, in bytes. Default: 64 MiB.
	MaxMemory int64
	// LockTTL is how long a dead holder blocks a key. A live holder renews its
	// lock. Default: 2 s.
	LockTTL time.Duration

	// Beta makes Probabilistic refresh earlier as it grows. Default: 1.
	Beta float64
	// StaleWhileRevalidate is how long past its TTL SWR serves a value while it
	// refreshes. Default: 5 × TTL.
	StaleWhileRevalidate time.Duration
	// StaleIfError is how long past its TTL SWR and Coherent serve a value
	// while the origin fails. Default: 10 × TTL.
	StaleIfError time.Duration
	// MaxAge is the age at which Hybrid reloads even a hot value. Default: 20 × TTL.
	MaxAge time.Duration
	// LocalTTL is the life of Layered's local copy. Default: TTL / 3, at most 1 s.
	LocalTTL time.Duration
	// FlushEvery is the pause between WriteBehind's flushes. Default: 1 s.
	FlushEvery time.Duration
	// ReadLease is how long Coherent trusts its memory without hearing from
	// Redis, and so the longest that a write waits for a dead instance. It must
	// be the same on every instance, and at least 50 ms. Default: 1 s.
	ReadLease time.Duration
}

// maxTTL keeps the multiples of a TTL clear of overflow.
const maxTTL = 10 * 365 * 24 * time.Hour

func (c Config[V]) check(profile Profile) error {
	switch {
	case c.Name == "" || strings.ContainsAny(c.Name, "{}"):
		return fmt.Errorf("cache: Name must be set and hold no braces, not %q", c.Name)
	case c.TTL < time.Millisecond || c.TTL > maxTTL:
		return fmt.Errorf("cache: TTL must be between 1ms and ten years, not %v", c.TTL)
	case c.Source.Load == nil:
		return errors.New("cache: Source.Load is not set")
	case c.Redis == nil && profile.UsesRedis():
		return fmt.Errorf("cache: %s needs Redis", profile.Strategy)
	case c.Source.Merge != nil && c.Source.SaveBatch == nil:
		return errors.New("cache: Source.Merge needs Source.SaveBatch, or Save would merge a second time")
	case !(c.Beta >= 0) || math.IsInf(c.Beta, 0) || c.MaxMemory < 0:
		return errors.New("cache: Beta and MaxMemory must be finite and not negative")
	case c.ReadLease != 0 && c.ReadLease < minReadLease:
		return fmt.Errorf("cache: ReadLease must be at least %v, not %v", minReadLease, c.ReadLease)
	}
	for name, d := range map[string]time.Duration{
		"Timeout": c.Timeout, "LockTTL": c.LockTTL, "StaleWhileRevalidate": c.StaleWhileRevalidate,
		"StaleIfError": c.StaleIfError, "MaxAge": c.MaxAge, "LocalTTL": c.LocalTTL,
		"FlushEvery": c.FlushEvery, "ReadLease": c.ReadLease,
	} {
		if d != 0 && (d < time.Millisecond || d > maxTTL) {
			return fmt.Errorf("cache: %s must be between 1ms and ten years, not %v", name, d)
		}
	}
	addOns, refusals := c.For(profile)
	if len(refusals) > 0 {
		return refusals[0]
	}
	return addOns.Check()
}

// WithDefaults returns the configuration as New will use it for the strategy,
// with a default in place of each field that was left at zero.
func (c Config[V]) WithDefaults(name Strategy) Config[V] {
	c.Timeout = cmp.Or(c.Timeout, 10*time.Second)
	c.MaxMemory = cmp.Or(c.MaxMemory, 64<<20)
	c.LockTTL = cmp.Or(c.LockTTL, 2*time.Second)
	c.Beta = cmp.Or(c.Beta, 1)
	c.StaleWhileRevalidate = cmp.Or(c.StaleWhileRevalidate, 5*c.TTL)
	c.StaleIfError = cmp.Or(c.StaleIfError, 10*c.TTL)
	c.MaxAge = cmp.Or(c.MaxAge, min(20*c.TTL, maxTTL))
	c.LocalTTL = cmp.Or(c.LocalTTL, min(c.TTL/3, time.Second))
	c.FlushEvery = cmp.Or(c.FlushEvery, time.Second)
	c.ReadLease = cmp.Or(c.ReadLease, time.Second)
	c.GutterTTL = cmp.Or(c.GutterTTL, min(c.TTL, time.Second))
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.Codec == nil {
		c.Codec = JSON[V]{}
	}
	if name == Coherent {
		c.AddOns = coherentDefaults(c.AddOns, c.TTL)
	}
	return c
}
