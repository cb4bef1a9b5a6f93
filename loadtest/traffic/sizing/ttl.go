package sizing

import (
	"math"
	"time"
)

// forever stands for no TTL.
const forever = time.Duration(math.MaxInt64)

// expiry is when a value that was loaded at the given time stops being fresh.
func expiry(loaded, ttl time.Duration) time.Duration { return loaded + min(ttl, forever-loaded) }

// warmUpShare is the start of a log in which a key's first load is put down to
// the cold start. No TTL changes those loads, so they are left out of the peak.
const warmUpShare = 0.1

// atTTL counts exactly: a value loaded at t serves the reads before t + ttl.
func (m model) atTTL(ttl time.Duration) TTLPoint {
	const neverSeen, dropped = 0, math.MinInt64
	expires := make([]time.Duration, m.log.Keys())
	warm := time.Duration(warmUpShare * float64(m.log.Span))
	inFlight := newBusiest(m.LoadTime, m.log.Tick)
	var loads int64
	for request := range m.log.Requests(m.ctx) {
		ends := &expires[request.Key]
		switch {
		case request.Write && *ends != neverSeen:
			*ends = dropped
		case !request.Write && request.At >= *ends:
			if *ends != neverSeen || request.At >= warm {
				inFlight.add(request.At)
			}
			*ends, loads = expiry(request.At, ttl), loads+1
		}
	}
	return TTLPoint{
		TTL: seconds(ttl), HitRatio: m.ratio(m.log.Reads - loads),
		Loads: loads, LoadRate: float64(loads) / m.span().Seconds(), PeakLoads: inFlight.peak(),
	}
}
