package traffic

import (
	"cmp"
	"math"
	"sort"
)

// tabled is how many ranks have their weights summed one by one.
const tabled = 10_000

// zipf draws ranks from 0, where rank r weighs 1 / (r+1)^skew. The standard
// library's needs a skew above 1, and most of the web's are below it.
//
// Past the first ranks the weights change so slowly that their integral stands in
// for their sum. So a million keys take no longer to set up than ten thousand.
type zipf struct {
	keys  int
	sums  []float64 // of the weights up to each tabled rank
	total float64
	power float64 // of the integral
}

// tailStart is where the integral takes over: rank r covers r+0.5 to r+1.5.
const tailStart = tabled + 0.5

func newZipf(keys int, skew float64) *zipf {
	z := &zipf{keys: keys, power: cmp.Or(1-skew, 1e-12)} // At a skew of 1 the integral is a logarithm, the limit of small powers.
	for rank := range min(keys, tabled) {
		z.total += math.Pow(float64(rank+1), -skew)
		z.sums = append(z.sums, z.total)
	}
	if keys > tabled {
		z.total += math.Pow(tailStart, z.power) * math.Expm1(z.power*math.Log((float64(keys)+0.5)/tailStart)) / z.power
	}
	return z
}

// rank maps a uniform number from 0 to 1 onto the ranks.
func (z *zipf) rank(uniform float64) int {
	inTail := uniform*z.total - z.sums[len(z.sums)-1]
	if inTail <= 0 {
		return sort.SearchFloat64s(z.sums, uniform*z.total)
	}
	x := tailStart * math.Exp(math.Log1p(max(inTail*z.power/math.Pow(tailStart, z.power), -1))/z.power)
	return int(min(x-0.5, float64(z.keys-1)))
}
