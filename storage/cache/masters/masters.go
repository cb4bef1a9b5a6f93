// Package masters reaches each of the Redis servers that hold a client's keys.
package masters

import (
	"cmp"
	"context"
	"sync"

	"github.com/redis/go-redis/v9"
)

// Each calls visit, perhaps concurrently, for every master behind client.
func Each(ctx context.Context, client redis.UniversalClient, visit func(context.Context, redis.UniversalClient) error) error {
	client, err := Unwrap(client)
	if err != nil {
		return err
	}
	one := func(ctx context.Context, server *redis.Client) error { return visit(ctx, server) }
	switch servers := client.(type) {
	case *redis.ClusterClient:
		return eachSlotOwner(ctx, servers, one)
	case *redis.Ring:
		return servers.ForEachShard(ctx, one)
	}
	return visit(ctx, client)
}

// eachSlotOwner visits every master, but ignores the failure of one that owns no slots,
// because after a failover Redis 7.0 still lists the dead master. It asks a master that
// has just answered who owns the slots, since the client might send that question to the
// dead one too.
func eachSlotOwner(ctx context.Context, cluster *redis.ClusterClient, visit func(context.Context, *redis.Client) error) error {
	var mu sync.Mutex
	var alive *redis.Client
	failures := map[string]error{}
	err := cluster.ForEachMaster(ctx, func(ctx context.Context, master *redis.Client) error {
		err := visit(ctx, master)
		mu.Lock()
		defer mu.Unlock()
		if failures[master.NodeAddress()] = err; err == nil {
			alive = master
		}
		return err
	})
	if err == nil || alive == nil {
		return err
	}
	slots, err := alive.ClusterSlots(ctx).Result() //nolint:staticcheck // its successor needs Redis 7
	for _, slot := range slots {
		err = cmp.Or(err, failures[slot.Nodes[0].Addr])
	}
	return err
}
