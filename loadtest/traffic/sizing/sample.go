package sizing

import (
	"math"

	"github.com/stampede/stampede/loadtest/traffic/trace"
)

const (
	// fewestSampledEntries is the least that a cache is scaled down to. A smaller
	// one would no longer behave like the one that it stands for.
	fewestSampledEntries = 1000
	// stretches is how many parts of the log are sampled, where keys are not enough.
	stretches = 10
)

// sample picks about budget requests out of a long log. It takes a share of the
// keys, for a cache that is smaller by the same share. Where that would leave too
// small a cache, it takes more keys, but only during evenly spaced stretches.
type sample struct {
	entries             int
	keyShare, timeShare float64
	hashesBelow         uint64
	// Of every period requests, the first stretch are looked at.
	period, stretch, position int64
}

func newSample(requests int64, entries int, budget int64) *sample {
	share := min(float64(budget)/float64(requests), 1)
	s := &sample{entries: min(max(int(math.Ceil(share*float64(entries))), fewestSampledEntries), entries)}
	s.keyShare = float64(s.entries) / float64(entries)
	s.hashesBelow = uint64(s.keyShare * (1 << 32))
	s.period = requests/stretches + 1
	s.stretch = int64(math.Ceil(share / s.keyShare * float64(s.period)))
	s.timeShare = float64(s.stretch) / float64(s.period)
	return s
}

// takes must be shown every request, in order.
func (s *sample) takes(request trace.Request) bool {
	during := s.position < s.stretch
	if s.position++; s.position == s.period {
		s.position = 0
	}
	// Keys are numbered as they first appear, so roughly by popularity. The golden
	// ratio picks evenly from every range of numbers.
	const golden = 0x9e3779b9
	return during && uint64(uint32(request.Key+1)*golden) < s.hashesBelow
}

func (s *sample) share() float64 { return s.keyShare * s.timeShare }
