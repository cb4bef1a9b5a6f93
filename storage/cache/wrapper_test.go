package cache_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/cache/masters"
)

// appRedis is a client as an application might wrap it. Its map makes it no valid map key.
type appRedis struct {
	redis.UniversalClient
	_ map[string]string
}

// hidden keeps its client where reflection may not take it out.
type (
	hidden       struct{ ownInterface }
	ownInterface interface{ redis.UniversalClient }
)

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

	type twofold struct {
		base
		redis.UniversalClient
	}
	unopened := redis.NewClusterClient(&redis.ClusterOptions{})
	defer unopened.Close()
	batching, err := unopened.AutoPipeline()
	testbed.Must(t, err)
	for complaint, wrapper := range map[string]redis.UniversalClient{
		"the client in a cache_test.appRedis is nil": appRedis{},
		"each server behind a cache_test.hidden":     hidden{client},
		"each server behind a cache_test.twofold":    twofold{base{client}, client},
		"each server behind a *redis.AutoPipeliner":  batching,
	} {
		r := newRig(t, s, cache.Simple)
		r.config.Redis = wrapper
		_, err := cache.New(r.Strategy, r.config)
		testbed.Contains(t, fmt.Sprint(err), complaint)
	}

	var visited atomic.Int64
	testbed.Must(t, masters.Each(t.Context(), base{client}, func(context.Context, redis.UniversalClient) error {
		visited.Add(1)
		return nil
	}))
	testbed.Equal(t, "shards visited", int(visited.Load()), len(s.each))
}

func TestAnyClientOfOneServerIsAccepted(t *testing.T) {
	t.Parallel()
	s := standalone(t)
	plain := redis.NewClient(&redis.Options{Addr: s.masters[0].Addr})
	t.Cleanup(func() { plain.Close() })
	batching, err := plain.AutoPipeline()
	testbed.Must(t, err)
	multi, err := redis.NewMultiDBClient(t.Context(), &redis.MultiDBOptions{
		Clients: []redis.MultiDBClientConfig{{Options: &redis.Options{Addr: s.masters[0].Addr}}},
	})
	testbed.Must(t, err)
	t.Cleanup(func() { multi.Close() })
	for _, client := range []redis.UniversalClient{batching, multi, hidden{plain}} {
		r := newRig(t, s, cache.Coherent)
		a, b := r.startOn(client), r.start()
		a.wantUntilCached("k", 1)
		b.write("k", 2)
		a.want("k", 2)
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
