package main

import (
	"context"
	"time"

	"github.com/viccon/sturdyc"

	"github.com/stampede/stampede/storage/catalog"
)

// sturdycPeer keeps decoded objects, and refreshes them in the background as late
// as still lets nobody wait, which gives it the fewest loads.
var sturdycPeer = peer{"sturdyc", func(s setup) (instance, error) {
	return sturdycInstance(s, newSturdyc(s, earlyRefreshes(s, latestRefresh(s)))), nil
}}

// sturdycRedisPeer adds Redis as distributed storage. It has no lock, so its
// refreshes are spread widely: then one instance often finds another's value.
// A value may so outlive the TTL, which is in sturdyc's favour here.
var sturdycRedisPeer = peer{"sturdyc with Redis", func(s setup) (instance, error) {
	shared := sturdycStorage{s}
	client := newSturdyc(s, earlyRefreshes(s, latestRefresh(s)/3),
		sturdyc.WithDistributedStorageEarlyRefreshes(shared, latestRefresh(s)))
	local := sturdycInstance(s, client)
	local.invalidate = func(ctx context.Context, key string) error {
		shared.Delete(ctx, key)
		client.Delete(key)
		return nil
	}
	return local, nil
}}

// newSturdyc has room for every key, and so can do without the eviction job, as
// its documentation advises for speed.
func newSturdyc(s setup, options ...sturdyc.Option) *sturdyc.Client[*catalog.Item] {
	const capacity, shards, evictPercent = 10 * catalog.SmallItems, 64, 10
	return sturdyc.New[*catalog.Item](capacity, shards, s.settings.TTL, evictPercent, append(options, sturdyc.WithNoContinuousEvictions())...)
}

// latestRefresh leaves time for a load half again as slow as usual, as coherent does.
func latestRefresh(s setup) time.Duration { return s.settings.TTL - s.settings.LoadTime*3/2 }

// earlyRefreshes retries only after a TTL, since a retry during a load would load again.
func earlyRefreshes(s setup, earliest time.Duration) sturdyc.Option {
	return sturdyc.WithEarlyRefreshes(earliest, latestRefresh(s), s.settings.TTL, s.settings.TTL)
}

func sturdycFetch(s *setup, key string) sturdyc.FetchFn[*catalog.Item] {
	return func(ctx context.Context) (*catalog.Item, error) { return s.source.Load(ctx, key) }
}

func sturdycInstance(s setup, client *sturdyc.Client[*catalog.Item]) instance {
	return instance{
		get: func(ctx context.Context, key string) (*catalog.Item, error) {
			return client.GetOrFetch(ctx, key, sturdycFetch(&s, key))
		},
		invalidate: func(_ context.Context, key string) error {
			client.Delete(key)
			return nil
		},
		close: func() {},
	}
}

// sturdycStorage suits small items only: sturdyc encodes with encoding/json, which
// cannot rebuild a large item's interface values.
type sturdycStorage struct{ setup }

func (s sturdycStorage) Get(ctx context.Context, key string) ([]byte, bool) {
	data, err := s.backends.Redis.Get(ctx, s.redisKey(key)).Bytes()
	return data, err == nil
}

func (s sturdycStorage) Set(ctx context.Context, key string, data []byte) {
	s.backends.Redis.Set(ctx, s.redisKey(key), data, s.settings.TTL)
}

func (s sturdycStorage) Delete(ctx context.Context, key string) {
	s.backends.Redis.Del(ctx, s.redisKey(key))
}

// Only GetOrFetchBatch calls these, and nothing here reads in batches.
func (sturdycStorage) GetBatch(context.Context, []string) map[string][]byte { return nil }
func (sturdycStorage) SetBatch(context.Context, map[string][]byte)          {}
func (sturdycStorage) DeleteBatch(context.Context, []string)                {}
