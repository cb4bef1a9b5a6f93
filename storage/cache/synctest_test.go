package cache_test

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// A user's own tests can run a fleet on a fake clock, with no server and no waiting.
func TestCoherentRunsUnderSynctest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := miniredis.NewMiniRedis()
		t.Cleanup(server.Close)
		server.ClockTTL(true)
		client := redis.NewClient(&redis.Options{
			Addr:     "127.0.0.1:0", // It is never dialled, but go-redis would look up a name.
			PoolSize: 100,           // A wait for a connection would use a timer from outside the bubble.
			Dialer:   func(context.Context, string, string) (net.Conn, error) { return server.Dial() },
		})
		t.Cleanup(func() { _ = client.Close() })

		r := newRig(t, nil, cache.Coherent)
		r.config.TTL, r.config.Options = 10*time.Second, cache.Options{}
		a, b := r.startOn(client), r.startOn(client)
		a.wantAs("k", 1, cache.Miss)
		b.wantAs("k", 1, cache.Hit)
		a.write("k", 2)
		b.wantAs("k", 2, cache.Miss)

		began := time.Now()
		a.write("k", 3)
		testbed.Equal(t, "the wait of a write in a healthy fleet", time.Since(began), 0)
		b.wantAs("k", 3, cache.Miss)
		r.origin.set("k", 4)
		time.Sleep(5 * time.Second)
		b.wantAs("k", 3, cache.Hit)
		time.Sleep(7 * time.Second)
		b.wantAs("k", 4, cache.Miss)
	})
}
