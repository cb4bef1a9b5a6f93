package experiments

import "math"

// band is what counts as reproduced, in words, and whether a measurement lies within it.
// Each of the functions below takes the band's limits once, and puts them both into the test
// and into the words, so that the two cannot drift apart.
type band struct {
	words string
	holds bool
}

func between(x, low, high float64, words string) band {
	return band{sprintf(words, low, high), x >= low && x <= high}
}

func around(x, middle, margin float64, words string) band {
	return band{sprintf(words, middle, margin), math.Abs(x-middle) <= margin}
}

func exactly(x, limit float64, words string) band { return band{sprintf(words, limit), x == limit} }
func atLeast(x, limit float64, words string) band { return band{sprintf(words, limit), x >= limit} }
func over(x, limit float64, words string) band    { return band{sprintf(words, limit), x > limit} }
func under(x, limit float64, words string) band   { return band{sprintf(words, limit), x < limit} }

// near wants each ratio of a measurement to its expected value within so many percent of 1.
func near(percent float64, ratios ...float64) band {
	b := band{sprintf("± %v%%", percent), true}
	for _, ratio := range ratios {
		b = b.provided(100*math.Abs(ratio-1) <= percent)
	}
	return b
}

// provided adds a condition without which the measurement means nothing. For example, a
// service that answers no request has no misses either.
func (b band) provided(condition bool) band {
	b.holds = b.holds && condition
	return b
}
