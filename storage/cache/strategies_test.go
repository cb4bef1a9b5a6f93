package cache_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// embeddedRig is for what sets one strategy apart, which any Redis shows.
func embeddedRig(t *testing.T, strategy cache.Strategy) *rig {
	t.Parallel()
	return newRig(t, embedded(t), strategy)
}

func TestProbabilisticRefreshesBeforeTheExpiry(t *testing.T) {
	r := embeddedRig(t, cache.Probabilistic)
	calm := r.start()
	r.config.Beta = 1e30 // every hit refreshes
	eager := r.start()
	eager.wantAs("k", 1, cache.Miss)
	r.origin.set("k", 2)
	eager.wantAs("k", 2, cache.Early)
	calm.wantAs("k", 2, cache.Hit)

	r.origin.onLoad(func(string) error { return errOriginDown })
	eager.wantAs("k", 2, cache.Early)
}

func TestSWRServesStaleDuringOneRefresh(t *testing.T) {
	r := embeddedRig(t, cache.SWR)
	r.config.TTL, r.config.StaleWhileRevalidate = 20*time.Millisecond, never
	a, b := r.start(), r.start()
	a.want("k", 1)
	r.origin.set("k", 2)
	refresh := r.origin.hold(t, 1)
	testbed.Eventually(t, "the value is stale", func() bool { return a.want("k", 1) == cache.Stale })
	refresh.await(1)
	for range 20 {
		a.wantAs("k", 1, cache.Stale)
		b.wantAs("k", 1, cache.Stale)
	}
	r.wantLoads("k", 2)
	refresh.open()
	b.awaitValue("k", 2)
}

func TestWriteThroughHitsAfterAWrite(t *testing.T) {
	r := embeddedRig(t, cache.WriteThrough)
	r.start().write("k", 2)
	r.start().wantAs("k", 2, cache.Hit)
	r.wantLoads("k", 0)
}

func TestWriteThroughKeepsTheOlderOfTwoRacingWrites(t *testing.T) {
	r := embeddedRig(t, cache.WriteThrough)
	committed, save := newGate(t, 1), r.config.Source.Save
	r.config.Source.Save = func(ctx context.Context, key string, value int) (int, error) {
		defer committed.pass()
		return save(ctx, key, value)
	}
	a, first := r.start(), make(chan error, 1)
	go func() {
		_, err := a.Put(t.Context(), "k", 2)
		first <- err
	}()
	committed.await(1)
	a.write("k", 3)
	committed.open()
	testbed.Must(t, <-first)
	a.wantAs("k", 2, cache.Hit) // as its profile admits
}

func TestLayeredSparesRedisAndSeesWritesLate(t *testing.T) {
	r := embeddedRig(t, cache.Layered)
	r.config.LocalTTL = never
	var trips atomic.Int64
	slow := r.start(afterReply(func(...redis.Cmder) { trips.Add(1) }))
	r.config.LocalTTL = 20 * time.Millisecond
	quick := r.start()
	slow.wantAs("k", 1, cache.Miss)
	quick.wantAs("k", 1, cache.Hit)

	before := trips.Load()
	r.start().write("k", 2)
	quick.awaitValue("k", 2)
	slow.wantAs("k", 1, cache.Hit)
	if extra := trips.Load() - before; extra != 0 {
		t.Fatalf("a local hit made %d round trips", extra)
	}
}

func TestLiveHolderRenewsItsLock(t *testing.T) {
	t.Parallel()
	eachStrategy(t, embedded(t), promising(cache.OneLoadPerFleet), func(t *testing.T, r *rig) {
		r.config.LockTTL = 6 * time.Second
		load := r.origin.hold(t, 1)
		reader := r.start().begin(t.Context(), "k")
		load.await(1)
		// Only a renewal can bring this TTL down again.
		admin, lock := r.servers.admin, r.locks()[0]
		if !admin.PExpire(t.Context(), lock, never).Val() {
			t.Fatal("the lock is gone")
		}
		testbed.Eventually(t, "the lock is renewed", func() bool {
			ttl := admin.PTTL(t.Context(), lock).Val()
			return ttl > 0 && ttl <= r.config.LockTTL
		})
		load.open()
		(<-reader).is(t, 1)
	})
}
