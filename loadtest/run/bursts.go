package run

import (
	"math"
	"slices"
)

// Count adds up the bucket's requests that ended in any of the outcomes.
func (b Bucket) Count(outcomes ...Outcome) (n int64) {
	for _, outcome := range outcomes {
		n += b.Outcomes[outcome]
	}
	return n
}

// Bursts returns the stretches of buckets in which reads stampeded.
//
// A burst lasts while at least a twentieth of the reads go to the origin. It
// must hold five such reads, and reach a third of the reads in some bucket.
// The two shares are far apart so that a share which wavers around one of them
// does not count as many bursts. At a low rate chance alone can meet all that,
// so a burst must also stand out from the arm's usual share of misses.
func Bursts(buckets []Bucket) (bursts [][]Bucket) {
	const fewestMisses = 5
	quiet := func(b Bucket) bool { return 20*b.Count(Misses...) < b.Count(Reads...) }
	intense := func(b Bucket) bool { return b.Count(Misses...) > 0 && 3*b.Count(Misses...) >= b.Count(Reads...) }
	usual := missShare(buckets)
	for first := 0; first < len(buckets); first++ {
		if buckets[first].Count(Misses...) == 0 {
			continue
		}
		end, misses := first, int64(0)
		for ; end < len(buckets) && !quiet(buckets[end]); end++ {
			misses += buckets[end].Count(Misses...)
		}
		if stretch := buckets[first:end]; misses >= fewestMisses && slices.ContainsFunc(stretch, intense) && standsOut(stretch, usual) {
			// A burst seldom ends at a bucket's edge, so its last misses are in the next one.
			if end < len(buckets) && buckets[end].Count(Misses...) > 0 {
				stretch = buckets[first : end+1]
			}
			bursts = append(bursts, stretch)
		}
		first = end
	}
	return bursts
}

func missShare(buckets []Bucket) float64 {
	misses, reads := missesAndReads(buckets)
	return misses / max(reads, 1)
}

func missesAndReads(buckets []Bucket) (misses, reads float64) {
	for _, b := range buckets {
		misses, reads = misses+float64(b.Count(Misses...)), reads+float64(b.Count(Reads...))
	}
	return misses, reads
}

// standsOut reports whether reads that each miss by the usual chance would give so many
// misses less than about once in 20,000 tries. The test is the Chernoff bound.
func standsOut(stretch []Bucket, usual float64) bool {
	const leastSurprise = 10
	surprise := func(count, expected float64) float64 {
		if count == 0 {
			return 0
		}
		return count * math.Log(count/expected)
	}
	misses, reads := missesAndReads(stretch)
	return misses > usual*reads && surprise(misses, usual*reads)+surprise(reads-misses, (1-usual)*reads) >= leastSurprise
}
