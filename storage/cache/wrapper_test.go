package cache_test

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// appRedis is a client as an application might wrap it. Its map makes it no valid map key.
type appRedis struct {
	redis.UniversalClient
	_ map[string]string
}

func TestAWrappedClientReachesEveryServer(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) *servers{"standalone": standalone, "ring": ring, "cluster": cluster} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			s.wrap = func(client redis.UniversalClient) redis.UniversalClient { return appRedis{UniversalClient: client} }
			t.Run("reads and writes", func(t *testing.T) { eachStrategy(t, s, all, readsAndWrites) })
			t.Run("too much is owed", func(t *testing.T) { eachStrategy(t, s, writesToRedis, tooMuchIsOwed) })
		})
	}
}

// The Ring's hook fails the test if the cache or its gutter does not see that it is one.
func TestEveryWayOfEmbeddingAClient(t *testing.T) {
	t.Parallel()
	type ownInterface = interface{ redis.UniversalClient }
	type base struct{ *redis.Ring }
	type nested struct {
		spare *redis.Client
		base
	}
	s := ring(t)
	client := s.admin.(*redis.Ring)
	for _, wrapper := range []redis.UniversalClient{
		base{client}, &base{client}, nested{&redis.Client{}, base{client}}, &appRedis{UniversalClient: &nested{base: base{client}}},
	} {
		r := newRig(t, s, cache.Simple)
		r.config.Gutter = wrapper
		a := r.startOn(wrapper)
		a.want("k", 1)
		a.write("k", 2)
		a.want("k", 2)
	}

	type hidden struct{ ownInterface }
	type twofold struct {
		base
		redis.UniversalClient
	}
	for _, wrapper := range []redis.UniversalClient{appRedis{}, hidden{client}, twofold{base{client}, client}} {
		r := newRig(t, s, cache.Simple)
		r.config.Redis = wrapper
		_, err := cache.New(r.Strategy, r.config)
		testbed.Contains(t, fmt.Sprint(err), fmt.Sprintf("cannot tell which servers a %T leads to", wrapper))
	}
}

// countingRedis overrides a method of the client that it embeds.
type countingRedis struct {
	*redis.Client
	pipelines atomic.Int64
}

func (c *countingRedis) Pipeline() redis.Pipeliner {
	c.pipelines.Add(1)
	return c.Client.Pipeline()
}

func TestAWrapperOfOneServerKeepsItsMethods(t *testing.T) {
	t.Parallel()
	s := embedded(t)
	wrapper := &countingRedis{Client: s.admin.(*redis.Client)}
	newRig(t, s, cache.Simple).startOn(wrapper).want("k", 1)
	testbed.Equal(t, "the wrapper's Pipeline was called", wrapper.pipelines.Load() > 0, true)
}
