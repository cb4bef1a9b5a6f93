package traffic

import (
	"math"
	"testing"
)

func TestTheTailOfZipfMatchesItsSum(t *testing.T) {
	const keys = 200_000
	for _, skew := range []float64{0, 0.7, 1, 1.3} {
		z, sum := newZipf(keys, skew), 0.0
		for rank := range keys {
			weight := math.Pow(float64(rank+1), -skew)
			if got := z.rank((sum + weight/2) / z.total); got != rank {
				t.Fatalf("with skew %v the middle of rank %d is drawn as %d", skew, rank, got)
			}
			sum += weight
		}
	}
	for _, skew := range []float64{0, 1, 4, 10} {
		if last := newZipf(MaxKeys, skew).rank(math.Nextafter(1, 0)); last < 0 || last >= MaxKeys {
			t.Errorf("with skew %v the last rank is %d", skew, last)
		}
	}
}
