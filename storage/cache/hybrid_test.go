package cache_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

func TestHybridLoadsTwiceThenSlidesItsTTL(t *testing.T) {
	t.Parallel()
	r := newRig(t, standalone(t), cache.Hybrid)
	a := r.start()
	for _, outcome := range []cache.Outcome{cache.Miss, cache.Miss, cache.Hit} {
		a.wantAs("k", 1, outcome)
	}
	version := r.redisKeys("")[0]
	testbed.Must(t, r.servers.admin.PExpire(t.Context(), version, never/10).Err())
	a.wantAs("k", 1, cache.Hit)
	if ttl := r.servers.admin.PTTL(t.Context(), version).Val(); ttl < never/2 {
		t.Fatalf("a read left the TTL at %v", ttl)
	}

	r.config.MaxAge = 20 * time.Millisecond
	b := r.start()
	b.want("k", 1)
	r.origin.set("k", 2) // as if the delete had been lost
	b.awaitValue("k", 2)
	a.wantAs("k", 1, cache.Hit)
}

func TestHybridNeverAnswersFromAnEarlierRoundTrip(t *testing.T) {
	t.Parallel()
	r := newRig(t, standalone(t), cache.Hybrid)
	const warmUp = 2
	var trips atomic.Int64
	answered := newGate(t, 1)
	a := r.start(afterReply(func(commands ...redis.Cmder) {
		if mentioning("{0:k}", commands) > 0 && trips.Add(1) > warmUp {
			answered.pass()
		}
	}))
	testbed.Must(t, a.Warm(t.Context(), "k"))

	early := a.begin(t.Context(), "k")
	answered.await(1) // It holds the old version.
	r.start().write("k", 2)
	for _, reader := range crowd(t, 5, a) {
		(<-reader).is(t, 2)
	}
	answered.open()
	testbed.Must(t, (<-early).err) // It overlaps the write, so either value is right.
}

func TestHybridChecksShareRoundTrips(t *testing.T) {
	t.Parallel()
	r := newRig(t, standalone(t), cache.Hybrid)
	var trips atomic.Int64
	a, keys := r.start(afterReply(func(...redis.Cmder) { trips.Add(1) })), r.origin.fill("", 60, 1)
	testbed.Must(t, a.Warm(t.Context(), keys...))
	testbed.Eventually(t, "60 concurrent hits take under 10 round trips", func() bool {
		trips.Store(0)
		a.wantPage(keys, 1)
		return trips.Load() < 10
	})
}
