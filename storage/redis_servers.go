package storage

import (
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"
)

// EachServer calls visit, perhaps concurrently, for every master behind client.
func EachServer(ctx context.Context, client redis.UniversalClient, visit func(context.Context, redis.UniversalClient) error) error {
	one := func(ctx context.Context, server *redis.Client) error { return visit(ctx, server) }
	switch servers := client.(type) {
	case *redis.ClusterClient:
		return eachSlotOwner(ctx, servers, one)
	case *redis.Ring:
		return servers.ForEachShard(ctx, one)
	}
	return visit(ctx, client)
}

// eachSlotOwner lets a master without slots fail: after a failover, Redis 7.0
// still lists the dead one.
func eachSlotOwner(ctx context.Context, cluster *redis.ClusterClient, visit func(context.Context, *redis.Client) error) error {
	slots, err := cluster.ClusterSlots(ctx).Result() //nolint:staticcheck // its successor needs Redis 7
	if err != nil {
		return err
	}
	return cluster.ForEachMaster(ctx, func(ctx context.Context, master *redis.Client) error {
		err := visit(ctx, master)
		if slices.ContainsFunc(slots, func(slot redis.ClusterSlot) bool { return slot.Nodes[0].Addr == master.NodeAddress() }) {
			return err
		}
		return nil
	})
}

// DeleteKeys empties the cache of the given name, and touches no other key.
// The name must hold no glob characters.
func DeleteKeys(ctx context.Context, client redis.UniversalClient, name string) error {
	return EachServer(ctx, client, func(ctx context.Context, server redis.UniversalClient) error {
		pipe := server.Pipeline()
		keys := server.Scan(ctx, 0, name+":*", 1000).Iterator()
		for key := range keys.Vals(ctx) {
			pipe.Del(ctx, key)
		}
		_, err := pipe.Exec(ctx)
		return errors.Join(keys.Err(), err)
	})
}
