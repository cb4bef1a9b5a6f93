package sandbox

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stampede/stampede/internal/testbed"
)

// timeLoad returns how long a query of one second takes on d.
func timeLoad(ctx context.Context, d *database) time.Duration {
	began := time.Now()
	_ = d.serve(ctx, func() { time.Sleep(time.Second) })
	return time.Since(began).Round(time.Millisecond)
}

func TestLoadsPastTheCapacitySlowInProportion(t *testing.T) {
	for name, c := range map[string]struct {
		capacity, here int
		elsewhere      int64
		want           time.Duration
	}{
		"unlimited":                  {0, 100, 0, time.Second},
		"at the capacity":            {10, 10, 0, time.Second},
		"three times the capacity":   {10, 30, 0, 3 * time.Second},
		"other instances' loads too": {10, 5, 20, 2500 * time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			d := database{capacity: int64(c.capacity)}
			d.setElsewhere(c.elsewhere)
			var loads sync.WaitGroup
			for range c.here {
				loads.Go(func() { testbed.Equal(t, name, timeLoad(t.Context(), &d), c.want) })
			}
			loads.Wait()
		})
	}
}

func TestALoadSlowsThoseAlreadyInFlightUntilItIsCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := database{capacity: 1}
		go func() {
			time.Sleep(250 * time.Millisecond)
			ctx, cancel := context.WithTimeout(t.Context(), 1200*time.Millisecond)
			defer cancel()
			timeLoad(ctx, &d)
		}()
		// It runs for 0.25 s alone, for 1.2 s at half speed, and for 0.15 s alone again.
		testbed.Equal(t, "the first load", timeLoad(t.Context(), &d), 1600*time.Millisecond)
	})
}
