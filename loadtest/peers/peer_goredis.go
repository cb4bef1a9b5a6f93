package main

import (
	"context"

	rediscache "github.com/go-redis/cache/v9"

	"github.com/stampede/stampede/storage/catalog"
)

// go-redis/cache reads through Once, which shares a load within an instance. The
// given codec replaces its own, which would decompress on every hit.
var (
	// goRedisPeer keeps bytes in its TinyLFU too, for as long as Redis does.
	goRedisPeer = peer{"go-redis/cache", func(s setup) (instance, error) {
		return goRedisInstance(s, rediscache.NewTinyLFU(catalog.SmallItems, s.settings.TTL)), nil
	}}
	// goRedisRemotePeer gives up that speed to see writes at once.
	goRedisRemotePeer = peer{"go-redis/cache, Redis only", func(s setup) (instance, error) {
		return goRedisInstance(s, nil), nil
	}}
)

func goRedisInstance(s setup, local rediscache.LocalCache) instance {
	c := rediscache.New(&rediscache.Options{
		Redis:      s.backends.Redis,
		LocalCache: local,
		Marshal:    func(item any) ([]byte, error) { return s.codec.Encode(item.(*catalog.Item)) },
		Unmarshal: func(data []byte, into any) (err error) {
			*into.(**catalog.Item), err = s.codec.Decode(data)
			return err
		},
	})
	return instance{
		get: func(ctx context.Context, key string) (item *catalog.Item, err error) {
			err = c.Once(&rediscache.Item{
				Ctx: ctx, Key: s.redisKey(key), Value: &item, TTL: s.settings.TTL,
				Do: func(*rediscache.Item) (any, error) { return s.source.Load(ctx, key) },
			})
			return item, err
		},
		invalidate: func(ctx context.Context, key string) error { return c.Delete(ctx, s.redisKey(key)) },
		close:      func() {},
	}
}
