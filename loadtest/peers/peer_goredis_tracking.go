package main

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/singleflight"

	"github.com/stampede/stampede/storage/catalog"
)

// goRedisTrackingPeer is go-redis's own client-side cache. That has no loader, so
// a miss is written here as a user would write it: one load at a time for each
// key, and then a SET.
var goRedisTrackingPeer = peer{"go-redis, client-side cache", func(s setup) (instance, error) {
	options, err := redis.ParseURL(s.backends.Addresses.Redis)
	if err != nil {
		return instance{}, err
	}
	options.PoolSize = 64 // This is what the other go-redis clients here have.
	options.ClientSideCacheConfig = &redis.ClientSideCacheConfig{MaxEntries: 10 * catalog.SmallItems}
	client, loads := redis.NewClient(options), new(singleflight.Group)

	load := func(ctx context.Context, key string) (*catalog.Item, error) {
		item, err := s.source.Load(ctx, key)
		if err != nil {
			return nil, err
		}
		data, err := s.codec.Encode(item)
		if err != nil {
			return nil, err
		}
		return item, client.Set(ctx, s.redisKey(key), data, s.settings.TTL).Err()
	}
	return instance{
		get: func(ctx context.Context, key string) (*catalog.Item, error) {
			data, err := client.Get(ctx, s.redisKey(key)).Bytes()
			if errors.Is(err, redis.Nil) {
				item, err, _ := loads.Do(key, func() (any, error) { return load(ctx, key) })
				return item.(*catalog.Item), err
			}
			if err != nil {
				return nil, err
			}
			return s.codec.Decode(data)
		},
		invalidate: func(ctx context.Context, key string) error { return client.Del(ctx, s.redisKey(key)).Err() },
		close:      func() { _ = client.Close() },
	}, nil
}}
