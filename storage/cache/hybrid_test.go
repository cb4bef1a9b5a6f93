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
	uuid := r.redisKeys("")[0]
	testbed.Must(t, r.servers.admin.PExpire(t.Context(), uuid, never/10).Err())
	a.wantAs("k", 1, cache.Hit)
	if ttl := r.servers.admin.PTTL(t.Context(), uuid).Val(); ttl < never/2 {
		t.Fatalf("a read left the TTL at %v", ttl)
	}

	r.config.MaxAge = 20 * time.Millisecond
	b := r.start()
	b.want("k", 1)
	r.origin.set("k", 2) // as if the delete had been lost
	b.awaitValue("k", 2)
	a.wantAs("k", 1, cache.Hit)
}

func TestHybridChecksShareOnlyALaterRoundTrip(t *testing.T) {
	t.Parallel()
	r := newRig(t, standalone(t), cache.Hybrid)
	const warmUp = 2
	var trips atomic.Int64
	answered := newGate(t, 1)
	a := r.start(afterReply(func(commands ...redis.Cmder) {
		if commands[0].Name() == "getex" && trips.Add(1) > warmUp {
			answered.pass()
		}
	}))
	testbed.Must(t, a.Warm(t.Context(), "k"))

	early := a.begin(t.Context(), "k")
	answered.await(1) // it holds the old UUID
	r.start().write("k", 2)
	later := crowd(t, 50, a)
	answered.open()
	(<-early).is(t, 1)
	for _, reader := range later {
		(<-reader).is(t, 2)
	}
	if got := trips.Load() - warmUp; got != 2 {
		t.Fatalf("51 readers made %d round trips, want 2", got)
	}
}
