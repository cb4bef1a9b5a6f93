package run

import (
	"math/rand/v2"
	"testing"
)

func TestChanceMakesNoBursts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, reads := range []int{1, 3, 10, 50} {
		for _, missShare := range []float64{0.05, 0.15, 0.3, 0.5} {
			buckets := make([]Bucket, 300)
			for i := range buckets {
				buckets[i].Outcomes = map[Outcome]int64{}
				for range reads {
					if random.Float64() < missShare {
						buckets[i].Outcomes[Miss]++
					} else {
						buckets[i].Outcomes[Hit]++
					}
				}
			}
			if bursts := len(Bursts(buckets)); bursts > 1 {
				t.Errorf("%d bursts among %d reads a bucket, of which %v miss by chance", bursts, reads, missShare)
			}
		}
	}
}

func TestBurstsShowAtALowRate(t *testing.T) {
	buckets := make([]Bucket, 300)
	for i := range buckets {
		if buckets[i].Outcomes = (map[Outcome]int64{Hit: 2}); i%40 < 5 {
			buckets[i].Outcomes = map[Outcome]int64{Miss: 2}
		}
	}
	if bursts := len(Bursts(buckets)); bursts != 8 {
		t.Errorf("%d bursts, want 8", bursts)
	}
}
