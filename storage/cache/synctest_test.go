package cache_test

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// dialInBubble returns a client of a miniredis that runs on the test's fake clock.
func dialInBubble(t *testing.T) *redis.Client {
	server := miniredis.NewMiniRedis()
	t.Cleanup(server.Close)
	server.ClockTTL(true)
	client := redis.NewClient(&redis.Options{
		Addr:     "127.0.0.1:0", // It is never dialled, but go-redis would look up a name.
		PoolSize: 100,           // A wait for a connection would use a timer from outside the bubble.
		Dialer:   func(context.Context, string, string) (net.Conn, error) { return server.Dial() },
	})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// A user's own tests can run a fleet on a fake clock, with no server and no waiting.
func TestCoherentRunsUnderSynctest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := dialInBubble(t)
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

func TestAWriteBehindAThousandOthersIsRefusedBeforeItCommits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil, cache.Leased)
		r.config.Options = cache.Options{ReadLease: never}
		a, release := r.startOn(dialInBubble(t)), make(chan struct{})
		var commits atomic.Int64
		write := func() error {
			return a.Update(t.Context(), []string{"k"}, func(context.Context) error {
				commits.Add(1)
				<-release
				return nil
			})
		}
		var writers errgroup.Group
		for range 1000 {
			writers.Go(write)
		}
		synctest.Wait()
		testbed.Equal(t, "one more is refused", errors.Is(write(), cache.ErrOverloaded), true)
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := a.Put(impatient, "k", 1)
		wantError(t, err, context.DeadlineExceeded)
		testbed.Equal(t, "it counts as overloaded", errors.Is(err, cache.ErrOverloaded), false)
		writers.Go(write) // This one gets its turn.
		synctest.Wait()
		testbed.Equal(t, "commits", commits.Load(), 1000)
		close(release)
		testbed.Must(t, writers.Wait())
		testbed.Equal(t, "commits", commits.Load(), 1001)
	})
}
