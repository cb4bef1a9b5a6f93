package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/storage/cache/internal/writelog"
)

// Config is what a cache needs. Name, TTL and Source.Load are required, and
// Redis for every strategy but Direct and Memory.
type Config[V any] struct {
	// Name is the prefix of this cache's Redis keys. It can stay when V or the
	// Codec changes: such builds share writes, but not values.
	Name string
	// TTL is how long a loaded value stays fresh.
	TTL time.Duration
	// Redis is best made by Connect, which bounds the wait for a frozen server.
	Redis  redis.UniversalClient
	Source Source[V]

	// Codec defaults to JSON.
	Codec Codec[V]
	// Weigh returns the bytes that a value takes in memory. The default
	// measures the value, which takes time if it has many small parts.
	Weigh func(value V) int
	// Logger hears, at most every few seconds, of failures that the cache hid
	// from its callers. The default is slog.Default().
	Logger *slog.Logger

	// TTLFor gives a value its own TTL, which nothing stretches: jitter only
	// shortens it, and the value is never served stale. At zero or less the value
	// is not cached.
	TTLFor func(key string, value V) time.Duration
	// Tags names the groups that a value belongs to, for Cache.InvalidateTag.
	Tags func(key string, value V) []string
	// Changes reports commits that do not go through the cache. Only Coherent can follow it.
	Changes Feed
	// LoadContext carries tracing from the reader who sets off a load to that
	// load. It returns load with the values that it needs from reader.
	LoadContext func(load, reader context.Context) context.Context
	// OnRefused takes over a write that WriteBehind can never save. The write leaves
	// the queue once this returns nil, and may come twice. Without OnRefused it is
	// logged, hidden from reads, and tried every minute until it is saved or replaced.
	OnRefused func(ctx context.Context, refusal Refusal[V]) error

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
	// LockTTL is how long a reader that dies during a load blocks the key. A live
	// one renews its lock or fill lease. Default: 2 s.
	LockTTL time.Duration

	// Beta makes Probabilistic refresh earlier as it grows. Default: 1.
	Beta float64
	// StaleWhileRevalidate is how long past its TTL SWR serves a value while it
	// refreshes. Default: 5 × TTL.
	StaleWhileRevalidate time.Duration
	// StaleIfError is how long past its TTL SWR and Coherent serve a value
	// while the origin fails. Default: 10 × TTL. It can be Off.
	StaleIfError time.Duration
	// MaxAge is the age at which Hybrid reloads even a hot value. Default: 20 × TTL.
	MaxAge time.Duration
	// LocalTTL is the life of Layered's local copy. Default: TTL / 3, at most 1 s.
	LocalTTL time.Duration
	// FlushEvery is the pause between WriteBehind's flushes. Default: 1 s.
	FlushEvery time.Duration
	// ReadLease is how long Coherent trusts its memory without hearing from
	// Redis, and so the longest that a write waits for a dead instance. After a
	// failover it is also how long the strategies that promise no outdated reads
	// store nothing. It is at least 50 ms. Default: 1 s.
	ReadLease time.Duration
	// MaxLag is how long after a commit that Config.Changes reports the older
	// value may still be served as fresh. It is at least 100 ms. Default: 2 s.
	MaxLag time.Duration
}

const (
	// maxTTL keeps the multiples of a TTL clear of overflow.
	maxTTL    = 10 * 365 * 24 * time.Hour
	minMaxLag = 100 * time.Millisecond
)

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
	case c.ReadLease != 0 && c.ReadLease < writelog.MinLease:
		return fmt.Errorf("cache: ReadLease must be at least %v, not %v", writelog.MinLease, c.ReadLease)
	case c.MaxLag != 0 && c.MaxLag < minMaxLag:
		return fmt.Errorf("cache: MaxLag must be at least %v, not %v", minMaxLag, c.MaxLag)
	case c.Changes != nil && !profile.Promises(GroupInvalidation):
		return fmt.Errorf("cache: %s cannot follow Changes, because it has no read lease with which to notice that they have stopped; use %s", profile.Strategy, Coherent)
	}
	if profile.encodes {
		if err := checkCodec(c.Codec); err != nil {
			return fmt.Errorf("cache: the default Codec would alter values: %w", err)
		}
	}
	if c.StaleIfError == Off {
		c.StaleIfError = 0
	}
	for name, d := range map[string]time.Duration{
		"Timeout": c.Timeout, "LockTTL": c.LockTTL, "StaleWhileRevalidate": c.StaleWhileRevalidate,
		"StaleIfError": c.StaleIfError, "MaxAge": c.MaxAge, "LocalTTL": c.LocalTTL,
		"FlushEvery": c.FlushEvery, "ReadLease": c.ReadLease, "MaxLag": c.MaxLag,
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

// WithDefaults returns the settings that a cache of the given strategy would use.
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
	c.ReadLease = cmp.Or(c.ReadLease, writelog.DefaultLease)
	c.MaxLag = cmp.Or(c.MaxLag, 2*time.Second)
	c.GutterTTL = cmp.Or(c.GutterTTL, min(c.TTL, time.Second))
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.Codec == nil {
		c.Codec = JSON[V]{}
	}
	if profile, _ := name.Profile(); profile.defaults != nil {
		c.AddOns = profile.defaults(c.AddOns, c.TTL)
	}
	return c
}
