package link

import (
	"context"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

// ClientFor returns the shard that has key if client is a Ring, and otherwise client.
//
// Every pipeline must be made on such a client. A Ring's own pipeline panics, in a
// goroutine where nothing can recover, if the Ring is closed just as it begins.
func ClientFor(client redis.UniversalClient, key string) redis.UniversalClient {
	if ring, ok := client.(*redis.Ring); ok {
		if shard, err := ring.GetShardClientForKey(key); err == nil {
			return shard
		}
	}
	return client // A Ring with no shard left fails each command with the reason.
}

// Delete removes keys, in one round trip to each server that has some of them.
func Delete(ctx context.Context, client redis.UniversalClient, keys []string) error {
	if _, isRing := client.(*redis.Ring); !isRing {
		return deleteEach(ctx, client, keys)
	}
	byShard := map[redis.UniversalClient][]string{}
	for _, key := range keys {
		shard := ClientFor(client, key)
		byShard[shard] = append(byShard[shard], key)
	}
	var shards errgroup.Group
	for shard, keys := range byShard {
		shards.Go(func() error { return deleteEach(ctx, shard, keys) })
	}
	return shards.Wait()
}

// deleteEach sends a command for each key, since one command cannot span cluster slots.
func deleteEach(ctx context.Context, client redis.UniversalClient, keys []string) error {
	pipe := client.Pipeline()
	for _, key := range keys {
		pipe.Del(ctx, key)
	}
	_, err := pipe.Exec(ctx)
	return err
}
