package run

import "slices"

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
// does not count as many bursts.
func Bursts(buckets []Bucket) (bursts [][]Bucket) {
	const fewestMisses = 5
	quiet := func(b Bucket) bool { return 20*b.Count(Misses...) < b.Count(Reads...) }
	intense := func(b Bucket) bool { return b.Count(Misses...) > 0 && 3*b.Count(Misses...) >= b.Count(Reads...) }
	for first := 0; first < len(buckets); first++ {
		if buckets[first].Count(Misses...) == 0 {
			continue
		}
		end, misses := first, int64(0)
		for ; end < len(buckets) && !quiet(buckets[end]); end++ {
			misses += buckets[end].Count(Misses...)
		}
		if stretch := buckets[first:end]; misses >= fewestMisses && slices.ContainsFunc(stretch, intense) {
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
