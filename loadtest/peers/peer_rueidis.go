package main

import (
	"context"
	"strings"
	"unsafe"

	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidisaside"

	"github.com/stampede/stampede/storage/catalog"
)

// rueidisPeer keeps bytes in a client-side cache that Redis invalidates. A hit is
// a bare DoCache, decoded with no copy. Only a miss pays for rueidisaside, whose
// lock lets one reader in the fleet load.
var rueidisPeer = peer{"rueidis", func(s setup) (instance, error) { return openRueidis(s, true) }}

// rueidisAsidePeer sends every read to rueidisaside, which is quicker for a miss.
var rueidisAsidePeer = peer{"rueidisaside", func(s setup) (instance, error) { return openRueidis(s, false) }}

func openRueidis(s setup, bareHits bool) (instance, error) {
	option, err := rueidis.ParseURL(s.backends.Addresses.Redis)
	if err != nil {
		return instance{}, err
	}
	aside, err := rueidisaside.NewClient(rueidisaside.ClientOption{ClientOption: option})
	if err != nil {
		return instance{}, err
	}
	client, ttl := aside.Client(), s.settings.TTL
	get := func(ctx context.Context, key string) (_ *catalog.Item, err error) {
		var text string
		if bareHits {
			text, err = client.DoCache(ctx, client.B().Get().Key(s.redisKey(key)).Cache(), ttl).ToString()
		}
		if !bareHits || rueidis.IsRedisNil(err) || strings.HasPrefix(text, rueidisaside.PlaceholderPrefix) {
			text, err = aside.Get(ctx, ttl, s.redisKey(key), func(ctx context.Context, _ string) (string, error) {
				item, err := s.source.Load(ctx, key)
				if err != nil {
					return "", err
				}
				data, err := s.codec.Encode(item)
				return string(data), err
			})
		}
		if err != nil {
			return nil, err
		}
		return s.codec.Decode(unsafe.Slice(unsafe.StringData(text), len(text)))
	}
	invalidate := func(ctx context.Context, key string) error { return aside.Del(ctx, s.redisKey(key)) }
	return instance{get, invalidate, aside.Close}, nil
}
