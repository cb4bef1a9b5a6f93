package tally

import (
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
)

func TestCounterLosesNothing(t *testing.T) {
	var c Counter
	var adders sync.WaitGroup
	for range 50 {
		adders.Go(func() {
			for range 1000 {
				c.Add(2)
			}
		})
	}
	adders.Wait()
	testbed.Equal(t, "the total", c.Total(), 100_000)
}

func TestALoopOverKeysSamplesEachAlike(t *testing.T) {
	const keys, each = SampleEvery, 100
	var samples [keys]int
	for ticket := range uint64(keys * SampleEvery * each) {
		if Sampled(ticket) {
			samples[ticket%keys]++
		}
	}
	if slices.Min(samples[:]) < each*9/10 || slices.Max(samples[:]) > each*11/10 {
		t.Fatalf("want about %d samples of each key: %v", each, samples)
	}
}

func TestHotKeysStandOutInBoundedMemoryAndFade(t *testing.T) {
	const start, rounds = time.Hour, 10_000
	var h Hot
	for i := range rounds {
		h.Add("hot", start)
		h.Add(strconv.Itoa(i), start)
	}
	for _, now := range []time.Duration{start, start + window} {
		if counts := h.Samples(now); counts["hot"] < rounds-2*rounds/100 || len(counts) > candidates {
			t.Fatalf("the hot key has %d of %d samples, among %d candidates", counts["hot"], rounds, len(counts))
		}
	}
	testbed.Equal(t, "candidates after two windows", len(h.Samples(start+2*window)), 0)
}
