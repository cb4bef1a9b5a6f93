package cache

import (
	"context"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/fence"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
)

// loadUnder loads a key whose fill lease this reader has been granted. The load
// goes on if the reader leaves, and other readers here can join it.
func (l *leases[V]) loadUnder(ctx context.Context, lease fence.Lease, r request[V]) answer[V] {
	if r.fetch != nil { // A shared fetch has both those qualities already.
		return l.fill(ctx, lease, r)
	}
	return l.loads.do(ctx, string(lease)+r.key, func(ctx context.Context, _ *fetch[V]) answer[V] { return l.fill(ctx, lease, r) })
}

// fill loads the key, and stores it unless a write has revoked the lease.
func (l *leases[V]) fill(ctx context.Context, lease fence.Lease, r request[V]) (a answer[V]) {
	key, ended := l.fence.Key(r.key), false
	defer l.keepLease(ctx, key, lease)()
	defer func() {
		if !ended { // Free the lease at once, even after a panic or when the cache is closing.
			var backoff time.Duration
			if a.err != nil && !l.tasks.Stopped() {
				backoff = r.backoff
			}
			l.warn("a fill lease stays until it expires", l.fence.Abandon(context.WithoutCancel(ctx), key, lease, backoff, a.err != nil))
		}
	}()

	if a = l.load(ctx, r.key); a.err != nil {
		return a
	}
	var ttl time.Duration
	if a.cacheable() {
		ttl = a.redisTTL(l.grace)
	}
	data, err := l.encode(a.entry)
	if err == nil {
		err = l.fence.Fill(ctx, key, lease, data, ttl)
	}
	l.warn("a loaded value was not shared", err)
	ended = err == nil
	return a
}

// keepLease extends a fill lease until stop is called, so that a short LockTTL
// suits a load of any length.
func (l *leases[V]) keepLease(ctx context.Context, key fence.Key, lease fence.Lease) (stop func()) {
	return tasks.Repeat(l.LockTTL/3, func() {
		_ = l.fence.Extend(ctx, key, lease, l.LockTTL) // At worst the lease runs out, and the key is loaded twice.
	})
}

// withoutCaching loads a key that may be in the middle of a write.
func (l *leases[V]) withoutCaching(ctx context.Context, r request[V]) answer[V] {
	if r.fetch != nil {
		r.fetch.Forget() // Readers who arrive from now on need a later load, and nothing may be kept.
	}
	return l.loadAfterArrival(ctx, r.key)
}

// withoutRedis answers when Redis fails. A single reader loads for itself, and a
// shared fetch goes on sharing.
func (l *leases[V]) withoutRedis(ctx context.Context, r request[V], cause error) answer[V] {
	if r.fetch == nil {
		return l.bypass(ctx, r.key, cause)
	}
	l.warnOfBypass(cause)
	return l.withoutCaching(ctx, r).from(Bypass)
}
