package masters

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/testbed"
)

// The tests of storage/cache cover a Cluster, before and after a failover.
func TestEveryShardOfARingIsVisitedAndAnyCanFail(t *testing.T) {
	first, second := testbed.Redis(t).Addr, testbed.Redis(t).Addr
	ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"a": first, "b": second}})
	defer ring.Close()
	var visited sync.Map
	refused := errors.New("refused")
	err := Each(t.Context(), ring, func(_ context.Context, server redis.UniversalClient) error {
		addr := server.(*redis.Client).Options().Addr
		if visited.Store(addr, true); addr == second {
			return refused
		}
		return nil
	})
	_, reachedFirst := visited.Load(first)
	testbed.Equal(t, "the first shard was visited", reachedFirst, true)
	testbed.Equal(t, "the second one's error came back", errors.Is(err, refused), true)
}
