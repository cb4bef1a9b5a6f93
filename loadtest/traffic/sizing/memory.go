package sizing

import (
	"math/rand/v2"
	"time"

	"github.com/stampede/stampede/loadtest/traffic/trace"
	"github.com/stampede/stampede/storage/cache/eviction"
)

// localBudget is about how many requests go through our own policy for a whole sweep.
// It takes several times as long over one as the LRU does.
const localBudget = 12_000_000

// atSize runs a cache of one size with no TTL. Our own policy gets up to budget requests.
func (m model) atSize(entries int, budget int64) SizePoint {
	lruRatio, ratio, sampled := m.bounded(entries, forever, budget)
	return SizePoint{Entries: entries, LRUHitRatio: lruRatio, HitRatio: ratio, Sampled: sampled}
}

// bounded returns the hit ratios of an LRU cache, which is exact, and of the cache
// package's local memory. For a long log that is the LRU's, plus the difference
// between the two on a sample. The luck of the sample, such as whether it has the
// hottest key, is the same for both and so drops out.
func (m model) bounded(entries int, ttl time.Duration, budget int64) (lruRatio, ratio float64, sampled bool) {
	whole := m.expiring(newLRU(entries, m.log.Keys()), ttl)
	if entries >= m.log.Keys() { // Nothing is ever evicted.
		for request := range m.log.Requests(m.ctx) {
			whole.serve(request)
		}
		return m.ratio(m.log.Reads - whole.misses), m.ratio(m.log.Reads - whole.misses), false
	}

	sample := newSample(m.log.Len(), entries, budget)
	local, sampledLRU := m.expiring(newLocal(sample.entries, m.log.Keys()), ttl), m.expiring(newLRU(sample.entries, m.log.Keys()), ttl)
	for request := range m.log.Requests(m.ctx) {
		whole.serve(request)
		if sample.takes(request) {
			local.serve(request)
			sampledLRU.serve(request)
		}
	}
	misses := float64(whole.misses) + float64(local.misses-sampledLRU.misses)/sample.share()
	return m.ratio(m.log.Reads - whole.misses), min(max(1-misses/float64(m.log.Reads), 0), 1), sample.share() < 1
}

// policy decides which keys a cache of limited size holds.
type policy interface {
	read(key trace.Key) (hit bool)
	drop(key trace.Key) (held bool)
}

// expiring adds a TTL to a policy. As in the cache package, an expired value keeps
// its place until it is loaded again or evicted.
type expiring struct {
	policy  policy
	ttl     time.Duration
	expires []time.Duration // by key; nil with no TTL
	misses  int64
}

func (m model) expiring(p policy, ttl time.Duration) *expiring {
	c := &expiring{policy: p, ttl: ttl}
	if ttl != forever {
		c.expires = make([]time.Duration, m.log.Keys())
	}
	return c
}

func (c *expiring) serve(request trace.Request) {
	switch {
	case request.Write:
		c.policy.drop(request.Key)
	case c.policy.read(request.Key) && (c.expires == nil || request.At < c.expires[request.Key]):
	case c.expires == nil:
		c.misses++
	default:
		c.misses++
		c.expires[request.Key] = expiry(request.At, c.ttl)
	}
}

// local runs the eviction policy of the cache package, with values of equal weight.
type local struct {
	policy *eviction.Policy[trace.Key]
	held   []*eviction.Entry[trace.Key] // by key
}

func newLocal(entries, keys int) local {
	held := make([]*eviction.Entry[trace.Key], keys)
	return local{eviction.New(int64(entries)*entryWeight, func(e *eviction.Entry[trace.Key]) { held[e.Key] = nil }), held}
}

// entryWeight is large enough for a share of the smallest cache not to be rounded away.
const entryWeight = 100

func (c local) read(key trace.Key) (hit bool) {
	if e := c.held[key]; e != nil {
		e.Read()
		return true
	}
	// The hash has no seed, so that a log always gives the same figures.
	c.held[key] = &eviction.Entry[trace.Key]{Key: key, Weight: entryWeight, Hash: uint32(rand.NewPCG(uint64(key), 0).Uint64())}
	c.policy.Add(c.held[key])
	return false
}

func (c local) drop(key trace.Key) (held bool) {
	if held = c.held[key] != nil; held {
		c.policy.Remove(c.held[key])
		c.held[key] = nil
	}
	return held
}
