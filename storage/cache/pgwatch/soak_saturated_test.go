//go:build soak

package pgwatch_test

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

const warmKeys = 1000

// readWarmKeys sends 2,000 reads a second, whether or not they are answered, and counts their outcomes.
func (s *shop) readWarmKeys(length time.Duration) map[string]int {
	var mu sync.Mutex
	var reads sync.WaitGroup
	outcomes, random := map[string]int{}, rand.New(rand.NewPCG(1, 2))
	began := time.Now()
	for n := 0; time.Since(began) < length; n++ {
		time.Sleep(time.Until(began.Add(time.Duration(n) * time.Second / 2000)))
		key := strconv.Itoa(1 + random.IntN(warmKeys))
		reads.Go(func() {
			_, outcome, err := s.instances[n%len(s.instances)].Get(s.t.Context(), key)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				outcomes["error"]++
			} else {
				outcomes[outcome.String()]++
			}
		})
	}
	reads.Wait()
	return outcomes
}

func TestSoakASaturatedDatabaseCausesNoStampede(t *testing.T) {
	s := newShop(t, productsSQL+`; INSERT INTO products SELECT generate_series(11, 100000)`, 0)
	for _, c := range s.instances {
		for id := 1; id <= warmKeys; id++ {
			testbed.Must(t, c.Warm(t.Context(), strconv.Itoa(id)))
		}
	}
	s.loadMillis.Store(500)

	// 1. Slow loads of other keys take every connection of every pool.
	flooding, stopFlood := context.WithCancel(t.Context())
	var flood sync.WaitGroup
	for i := range 4 * shopPool * len(s.instances) {
		flood.Go(func() {
			for id := 2000 + i*500; flooding.Err() == nil; id++ {
				_, _, _ = s.instances[i%len(s.instances)].Get(t.Context(), strconv.Itoa(id))
			}
		})
	}
	outcomes := s.readWarmKeys(4 * time.Second)
	stopFlood()
	flood.Wait()
	t.Logf("with full pools: %v", outcomes)
	if len(outcomes) != 1 || outcomes[cache.Hit.String()] == 0 {
		t.Error("the relay was starved")
	}

	// 2. The database is still slow, and now the relay's own query is stuck too.
	s.loads.Store(0)
	s.peak.Store(0)
	stuck := s.begin(`LOCK pgwatch_changes`)
	s.exec(`SELECT pg_current_xact_id()`) // While nothing commits, the relay does not read the log.
	outcomes = s.readWarmKeys(6 * time.Second)
	testbed.Must(t, stuck.Rollback())
	t.Logf("with a late relay: %v; %d loads, at most %d at once", outcomes, s.loads.Load(), s.peak.Load())
	if outcomes[cache.Stale.String()] == 0 {
		t.Error("the relay was not late")
	}
	if outcomes["error"] > 0 || s.peak.Load() > int64(shopPool*len(s.instances)) {
		t.Error("want no error, and no more loads at once than the pools hold")
	}

	// 3. Nothing had changed, so nothing is loaded when the relay has caught up.
	testbed.Must(t, s.instances[0].Sync(t.Context()))
	testbed.Eventually(t, "the last loads end", func() bool { return s.inFlight.Load() == 0 })
	s.loads.Store(0)
	outcomes = s.readWarmKeys(time.Second)
	t.Logf("afterwards: %v; %d loads", outcomes, s.loads.Load())
	if s.loads.Load() > warmKeys/10 {
		t.Error("the cache was lost")
	}
}
