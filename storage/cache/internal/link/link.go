// Package link is what all the caches on one Redis client share: batched
// script calls, one subscription, and the knowledge of which servers have just
// replaced another.
package link

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// Link wraps one Redis client.
type Link struct {
	client redis.UniversalClient
	users  int // guarded by open.mu
	// settleTime is the longest that any user asked for, as a time.Duration.
	settleTime atomic.Int64

	shards sync.Map // from *redis.Client, or nil if unknown, to *shard

	mu            sync.Mutex
	subscriptions map[redis.UniversalClient]*subscription
}

var open = struct {
	mu    sync.Mutex
	links map[redis.UniversalClient]*Link
}{links: map[redis.UniversalClient]*Link{}}

// Open returns the link of client. For settleTime after a server has replaced
// another, scripts see it as settling: see server.lua.
func Open(client redis.UniversalClient, settleTime time.Duration) *Link {
	if !reflect.ValueOf(client).Comparable() {
		client = &struct{ redis.UniversalClient }{client} // A user's wrapper may be no valid map key.
	}
	open.mu.Lock()
	defer open.mu.Unlock()
	l := open.links[client]
	if l == nil {
		l = &Link{client: client, subscriptions: map[redis.UniversalClient]*subscription{}}
		open.links[client] = l
	}
	l.users++
	l.settleTime.Store(max(l.settleTime.Load(), int64(settleTime)))
	return l
}

// Close ends one Open. Scripts can still be run afterwards.
func (l *Link) Close() {
	open.mu.Lock()
	defer open.mu.Unlock()
	if l.users--; l.users == 0 {
		delete(open.links, l.client)
	}
}

// Client is the client that the link wraps.
func (l *Link) Client() redis.UniversalClient { return l.client }

// shardOf finds the server that has key. Each server has its own batches, so
// that one that is frozen delays no other.
func (l *Link) shardOf(ctx context.Context, key string) (*shard, error) {
	var server *redis.Client
	var err error
	severalSlots := false
	switch client := l.client.(type) {
	case *redis.Client:
		server, severalSlots = client, true
	case *redis.Ring:
		server, err = client.GetShardClientForKey(key)
		severalSlots = true
	case *redis.ClusterClient:
		server, err = client.MasterForKey(ctx, key)
	}
	if err != nil {
		return nil, err
	}
	known, found := l.shards.Load(server)
	if !found {
		known, _ = l.shards.LoadOrStore(server, newShard(l, severalSlots))
	}
	return known.(*shard), nil
}
