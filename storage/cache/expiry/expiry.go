// Package expiry holds the two rules by which the caches keep values from
// expiring at a bad time. They are pure functions, so they can be simulated,
// or used with any other cache.
package expiry

import (
	"math"
	"time"
)

// Jittered spreads ttl by up to the share jitter either way, given a random
// draw from [0, 1). The result is at least a millisecond, because to Redis a TTL
// of zero means for ever.
func Jittered(ttl time.Duration, jitter, draw float64) time.Duration {
	return max(time.Millisecond, time.Duration(float64(ttl)*(1+jitter*(2*draw-1))))
}

// RefreshEarly is XFetch's rule. It says whether a read should refresh a value
// that has remaining time to live and took loadTime to load, given a random
// draw from [0, 1).
func RefreshEarly(remaining, loadTime time.Duration, beta, draw float64) bool {
	return -loadTime.Seconds()*beta*math.Log(1-draw) >= remaining.Seconds()
}
