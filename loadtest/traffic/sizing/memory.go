package sizing

import (
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/stampede/stampede/loadtest/traffic/trace"
)

// otterBudget is about how many requests go through otter for a whole sweep.
// Otter takes twenty times as long over one as the LRU does.
const otterBudget = 4_000_000

// atSize runs a cache of one size with no TTL. Otter gets up to budget requests.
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
	local, sampledLRU := m.expiring(newLocal(sample.entries), ttl), m.expiring(newLRU(sample.entries, m.log.Keys()), ttl)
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

// local is otter as the cache package sets it up: bounded by weight, with no
// expiry of its own. Otter draws a seed, so its hits vary a little between runs.
type local struct {
	*otter.Cache[trace.Key, struct{}]
}

func newLocal(entries int) local {
	const weight = 1024
	return local{otter.Must(&otter.Options[trace.Key, struct{}]{
		MaximumWeight: uint64(entries) * weight,
		Weigher:       func(trace.Key, struct{}) uint32 { return weight },
		Executor:      func(task func()) { task() },
	})}
}

func (c local) read(key trace.Key) (hit bool) {
	if _, hit = c.GetIfPresent(key); !hit {
		c.Set(key, struct{}{})
	}
	return hit
}

func (c local) drop(key trace.Key) (held bool) {
	_, held = c.Invalidate(key)
	return held
}
