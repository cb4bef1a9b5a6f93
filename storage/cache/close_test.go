package cache_test

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// placement lets a test act while a Ring looks for a key's shard.
type placement func(key string) (shard string)

func (p placement) Get(key string) string { return p(key) }

// A cache's work can outlive its callers, so no order of closing rules this out.
// The Ring is closed at each of its first lookups of a shard in turn.
func TestARingMayCloseAtAnyMoment(t *testing.T) {
	t.Parallel()
	s := standalone(t)
	eachStrategy(t, s, cache.Profile.UsesRedis, func(t *testing.T, r *rig) {
		for lookups := range int64(12) {
			var left atomic.Int64
			var closing sync.WaitGroup
			var client *redis.Ring
			left.Store(lookups)
			closeWhenDue := placement(func(string) string {
				if left.Add(-1) == -1 {
					closing.Go(func() { _ = client.Close() })
					runtime.Gosched() // Close now waits for this lookup, and comes before the next.
				}
				return "only"
			})
			client = redis.NewRing(&redis.RingOptions{
				Addrs: map[string]string{"only": s.masters[0].Addr}, ReadTimeout: time.Minute,
				NewConsistentHash: func([]string) redis.ConsistentHash { return closeWhenDue },
			})
			a := r.startOn(client)
			for left.Load() >= 0 {
				_ = a.Check(t.Context())
				a.want("k", 1)
				_ = a.Invalidate(t.Context(), "k")
			}
			ended, cancel := context.WithCancel(t.Context())
			cancel()
			a.want("k", 1)
			_ = a.Close(ended) // What it owes can no longer be paid.
			closing.Wait()
		}
	})
}

// slowScripts is a go-redis hook that delays each script by the time.Duration that it holds.
type slowScripts struct{ atomic.Int64 }

func (*slowScripts) DialHook(next redis.DialHook) redis.DialHook { return next }

func (s *slowScripts) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, command redis.Cmder) error {
		if command.Name() == "evalsha" {
			time.Sleep(time.Duration(s.Load()))
		}
		return next(ctx, command)
	}
}

func (*slowScripts) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

// A renewal that arrived after the lease was handed back would take it again.
func TestAClosedInstanceDelaysNoWriter(t *testing.T) {
	for closeAfter := time.Duration(0); closeAfter < time.Second; closeAfter += 70 * time.Millisecond {
		synctest.Test(t, func(t *testing.T) {
			r, client, delay := newRig(t, nil, cache.Coherent), dialInBubble(t), &slowScripts{}
			r.config.Options = cache.Options{}
			client.AddHook(delay)
			leaver := r.startOn(client)
			time.Sleep(2 * time.Second)

			// Check renews the lease too, so that one renewal has to queue behind another.
			delay.Store(int64(90 * time.Millisecond))
			checking, cancel := context.WithTimeout(t.Context(), closeAfter)
			defer cancel()
			for checking.Err() == nil {
				_ = leaver.Check(checking)
			}
			testbed.Must(t, leaver.Close(t.Context()))
			delay.Store(0)
			time.Sleep(100 * time.Millisecond)

			writer := r.startOn(client)
			synctest.Wait()
			began := time.Now()
			writer.write("k", 2)
			testbed.Equal(t, fmt.Sprint("the wait of a write, with Close after ", closeAfter), time.Since(began), 0)
		})
	}
}
