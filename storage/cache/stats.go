package cache

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/tally"
)

// Stats are the figures of one instance. The counts run from its start.
type Stats struct {
	// Each key that is read counts once: under its [Outcome], or under Errors.
	// A key that the origin lacks is no error.
	Hits, Misses, Waited, Stale, Early, Bypassed, Errors int64

	// Loads counts the calls of Source.Load and Source.LoadMany, and LoadTime is
	// the total time of those that have ended.
	Loads         int64
	LoadTime      time.Duration
	LoadsInFlight int64
	LoadErrors    int64
	// Shed counts the loads that the limit refused.
	Shed int64

	// Entries and Bytes are what local memory holds now. Evictions counts the
	// entries that it dropped to stay within Options.MaxMemory.
	Entries, Bytes, Evictions int64

	// Leased means that Coherent holds its read lease, and so has hits with no
	// round trip. FeedCurrent means that Config.Changes is within Options.MaxLag.
	Leased, FeedCurrent bool

	// Owed is how many keys wait for an invalidation that failed. OwesEverything
	// means that there were too many to list, or that a tag's failed.
	Owed           int
	OwesEverything bool

	// HotKeys are the most read keys of the last minute or two, hottest first.
	HotKeys []HotKey
}

// HotKey is a key with its reads, estimated from a sample of one read in 32.
type HotKey struct {
	Key   string
	Reads int64
}

const hotKeysShown = 10

// HitRatio is the share of reads that were answered without waiting for the origin.
func (s Stats) HitRatio() float64 {
	cached := s.Hits + s.Stale + s.Early
	return float64(cached) / float64(max(cached+s.Misses+s.Waited+s.Bypassed+s.Errors, 1))
}

// Stats returns the cache's figures. It asks no server.
func (c *Cache[V]) Stats() Stats {
	counts, origin := &c.core.counts, c.core.origin
	s := Stats{
		Hits: counts.hits.Total(), Misses: counts.others[Miss].Load(), Waited: counts.others[Waited].Load(),
		Stale: counts.others[Stale].Load(), Early: counts.others[Early].Load(), Bypassed: counts.others[Bypass].Load(),
		Errors: counts.errors.Load(),

		Loads: origin.Calls.Load(), LoadTime: time.Duration(origin.Nanos.Load()), LoadsInFlight: origin.InFlight.Load(),
		LoadErrors: counts.loadErrors.Load(), Shed: origin.Shed.Load(),
	}
	if c.core.local != nil {
		s.Entries, s.Bytes, s.Evictions = c.core.local.copies.Usage()
	}
	if holder, ok := c.strategy.(leaser); ok {
		s.Leased, s.FeedCurrent = holder.lease()
	}
	s.Owed, s.OwesEverything = c.core.dirty.owed()

	for key, samples := range counts.hot.Samples(clock.Now()) {
		s.HotKeys = append(s.HotKeys, HotKey{key, samples * tally.SampleEvery})
	}
	slices.SortFunc(s.HotKeys, func(a, b HotKey) int { return cmp.Or(cmp.Compare(b.Reads, a.Reads), strings.Compare(a.Key, b.Key)) })
	s.HotKeys = s.HotKeys[:min(len(s.HotKeys), hotKeysShown)]
	return s
}

type counts struct {
	hits               tally.Counter
	others             [Bypass + 1]atomic.Int64 // by Outcome
	errors, loadErrors atomic.Int64
	hot                tally.Hot
}

// count records a read that was not a plain hit in local memory.
func (c *core[V]) count(key string, a answer[V]) {
	switch {
	case a.err != nil:
		c.counts.errors.Add(1)
	case a.outcome == Hit:
		c.counts.hits.Add(1)
	default:
		c.counts.others[a.outcome].Add(1)
	}
	if tally.Sampled(rand.Uint64()) {
		c.counts.hot.Add(key, clock.Now())
	}
}

func (c *core[V]) countFailure(loadErr error) {
	if loadErr != nil && !errors.Is(loadErr, ErrOverloaded) {
		c.counts.loadErrors.Add(1)
	}
}
