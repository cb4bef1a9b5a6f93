package expiry_test

import (
	"flag"
	"log"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/stampede/stampede/storage/cache/expiry"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func TestJitterIsBoundedAndPositive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ttl := time.Duration(rapid.Int64Range(int64(time.Millisecond), int64(24*time.Hour)).Draw(t, "ttl"))
		jitter, draw := rapid.Float64Range(0, 1).Draw(t, "jitter"), rapid.Float64Range(0, 1).Draw(t, "draw")
		got := expiry.Jittered(ttl, jitter, draw)
		if got < time.Millisecond || (got-ttl).Abs() > time.Duration(jitter*float64(ttl))+1 {
			t.Fatalf("got %v", got)
		}
		if jitter > 0.01 && expiry.Jittered(ttl, jitter, 0) >= expiry.Jittered(ttl, jitter, 0.99) {
			t.Fatal("the draw makes no difference")
		}
	})
}

func TestRefreshEarlyHasThePapersChance(t *testing.T) {
	const draws, loadTime = 10_000, 500 * time.Millisecond
	for _, beta := range []float64{0.5, 1, 2} {
		for _, remaining := range []time.Duration{0, 100 * time.Millisecond, time.Second, time.Minute} {
			refreshes := 0.0
			for i := range draws {
				if expiry.RefreshEarly(remaining, loadTime, beta, (float64(i)+0.5)/draws) {
					refreshes++
				}
			}
			if want := draws * math.Exp(-remaining.Seconds()/(beta*loadTime.Seconds())); math.Abs(refreshes-want) > 1 {
				t.Errorf("beta %v, %v left: %v of %d reads refresh, want %.0f", beta, remaining, refreshes, draws, want)
			}
		}
	}
}
