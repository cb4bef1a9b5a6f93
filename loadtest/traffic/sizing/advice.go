package sizing

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/stampede/stampede/loadtest/traffic/trace"
)

const (
	// fewestReads and leastHitRatio are what a log must have to support advice.
	fewestReads   = 100
	leastHitRatio = 0.1
	// enough is the share of the best possible hits at which a longer TTL, or for a
	// log without times more memory, is no longer worth its price.
	enough = 0.9
	// evictionLoss is how much of the TTL's hit ratio may be lost to eviction.
	evictionLoss = 0.01
	// untimedTTL stands in the Config where the log cannot say.
	untimedTTL = time.Hour
	// keptTTLs is how long Coherent keeps a value in Redis: its TTL, and StaleIfError.
	keptTTLs = 11
)

// Advice is the recommended cache.
type Advice struct {
	TTL         Seconds `json:"ttl_s,omitempty"` // 0 if the log has no times
	Entries     int     `json:"entries"`
	MemoryBytes int64   `json:"memory_bytes"` // of each instance
	RedisBytes  int64   `json:"redis_bytes"`
	HitRatio    float64 `json:"hit_ratio"` // with that TTL and that memory
	// OverCapacity says that no TTL keeps the peak within the database's capacity.
	OverCapacity bool   `json:"over_capacity,omitempty"`
	Reason       string `json:"reason"`
	Config       string `json:"config"`
	Check        Check  `json:"check"`
}

func (m model) advise(r *Result) (advice *Advice, whyNone string) {
	switch {
	case r.Reads < fewestReads:
		return nil, fmt.Sprintf("The log has too few reads to size a cache by: it takes %d.", fewestReads)
	case r.BestHitRatio < leastHitRatio:
		return nil, fmt.Sprintf("Even with no TTL and unlimited memory only %s of the reads would hit, because keys rarely repeat "+
			"between writes. Take a longer log, or cut what is unique out of the keys, as in --match '^([^?]*)'.", Percent(r.BestHitRatio))
	case m.log.Timed && m.log.Span == 0:
		return nil, "Every request has the same time. Give --rate to space them."
	}
	if !m.log.Timed {
		advice = m.adviseMemory(r, forever, enough*r.BestHitRatio)
		advice.Reason = fmt.Sprintf("%s entries hit %s of the reads, which is the smallest size to get %s of the hits that unlimited memory would (%s). "+
			"The log has no times, so it cannot tell a TTL or the database's load: give --rate for those.",
			humanize.Comma(int64(advice.Entries)), Percent(advice.HitRatio), Percent(enough), Percent(r.BestHitRatio))
		return advice, ""
	}

	point, reasons := m.chooseTTL(r)
	overCapacity := m.Capacity > 0 && point.PeakLoads > int64(m.Capacity)
	advice = m.adviseMemory(r, point.TTL.Duration(), point.HitRatio-evictionLoss)
	reasons = append(reasons, fmt.Sprintf("%s entries are the fewest that lose under a point of that to eviction.", humanize.Comma(int64(advice.Entries))))
	if 3*point.TTL.Duration() > m.log.Span {
		reasons = append(reasons, "The log is short for this TTL. A longer one would show more hits, and more keys to hold.")
	}
	advice.TTL, advice.OverCapacity, advice.Reason = point.TTL, overCapacity, strings.Join(reasons, " ")
	return advice, ""
}

// chooseTTL takes the shortest that is good enough, because the TTL is how long
// a change that bypasses the cache goes unseen.
func (m model) chooseTTL(r *Result) (point TTLPoint, reasons []string) {
	points := r.ByTTL
	for len(points) > 1 && points[0].TTL.Duration() < 2*m.LoadTime { // The hot keys would always be loading.
		points = points[1:]
	}
	gets := func(p TTLPoint) string {
		return fmt.Sprintf("A TTL of %s hits %s of the reads", Duration(p.TTL.Duration()), Percent(p.HitRatio))
	}
	good := slices.IndexFunc(points, func(p TTLPoint) bool { return p.HitRatio >= enough*r.BestHitRatio })
	if good >= 0 {
		reasons = []string{fmt.Sprintf("%s, and is the shortest to get %s of the hits that a cache without expiry would (%s).",
			gets(points[good]), Percent(enough), Percent(r.BestHitRatio))}
	} else {
		good = len(points) - 1
		reasons = []string{fmt.Sprintf("%s, and is the longest that was tried. A cache without expiry would hit %s.", gets(points[good]), Percent(r.BestHitRatio))}
	}
	if m.Capacity == 0 {
		return points[good], reasons
	}

	points = points[good:]
	switch fits := slices.IndexFunc(points, func(p TTLPoint) bool { return p.PeakLoads <= int64(m.Capacity) }); {
	case fits == 0:
		return points[0], append(reasons, fmt.Sprintf("Its peak of %d at once is within the database's capacity of %d loads.", points[0].PeakLoads, m.Capacity))
	case fits > 0:
		return points[fits], []string{fmt.Sprintf("%s, and its peak of %d at once is within the database's capacity of %d loads. With %s the peak would be %d.",
			gets(points[fits]), points[fits].PeakLoads, m.Capacity, Duration(points[fits-1].TTL.Duration()), points[fits-1].PeakLoads)}
	}
	least := slices.MinFunc(points, func(a, b TTLPoint) int { return int(a.PeakLoads - b.PeakLoads) })
	return least, []string{fmt.Sprintf("No TTL that was tried keeps within the database's capacity of %d loads at once. %s, and has the lowest peak, %d. "+
		"OriginLimit then protects the database, and at the peak reads wait or are refused.", m.Capacity, gets(least), least.PeakLoads)}
}

// adviseMemory finds the smallest round size that has the wanted hit ratio.
func (m model) adviseMemory(r *Result, ttl time.Duration, wanted float64) *Advice {
	const budget = localBudget / 10
	ratios := map[int]float64{}
	hitRatio := func(entries int) float64 {
		if _, known := ratios[entries]; !known {
			_, ratios[entries], _ = m.bounded(entries, ttl, budget)
		}
		return ratios[entries]
	}
	inRedis, configTTL := m.log.Keys(), untimedTTL
	var counting sync.WaitGroup
	if m.log.Timed {
		inRedis, configTTL = 0, ttl
		counting.Go(func() {
			m.slide(keptTTLs*ttl, func(_ trace.Request, _ uint32, keys int) { inRedis = max(inRedis, keys) })
		})
	}
	// A size that falls short with no TTL does so with one too.
	sizes := m.roundSizes(10, 15, 20, 30, 50, 70)
	for _, point := range r.ByEntries {
		for point.HitRatio < wanted && len(sizes) > 1 && sizes[0] <= point.Entries {
			sizes = sizes[1:]
		}
	}
	entries := sizes[sort.Search(len(sizes)-1, func(i int) bool { return hitRatio(sizes[i]) >= wanted })]
	counting.Wait()

	advice := &Advice{
		Entries: entries, HitRatio: hitRatio(entries),
		MemoryBytes: wholeMebibytes(int64(entries)*r.Value.EntryBytes) * mebibyte,
		RedisBytes:  wholeMebibytes(int64(inRedis)*(redisOverhead+m.log.MeanKeyBytes()+r.Value.Bytes)) * mebibyte,
		Check:       m.check(entries, configTTL),
	}
	advice.Config = m.config(advice, configTTL)
	advice.Check.HitRatio = hitRatio(advice.Check.entries())
	return advice
}
