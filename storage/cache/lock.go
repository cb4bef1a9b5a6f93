package cache

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/storage/cache/internal/link"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
)

// A lock is a Redis key that holds its owner's token and has a TTL. Both
// scripts compare the token: a lock that ran out may belong to a successor.
var (
	renewLockScript = redis.NewScript(`
if redis.pcall('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])`)
	unlockScript = redis.NewScript(`
if redis.pcall('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('DEL', KEYS[1])`)
)

// setIfAbsent is SET NX that the client never sends twice. A second attempt
// could report a lock as taken to its own holder, or restore a token that a
// writer has deleted.
func (c *core[V]) setIfAbsent(ctx context.Context, key, token string, ttl time.Duration) (bool, error) {
	cmd := redis.NewBoolCmd(ctx, "set", key, token, "nx", "px", ttl.Milliseconds())
	err := c.Redis.Process(ctx, link.SentOnce{Cmder: cmd})
	return cmd.Val(), err
}

// keepLocked renews a lock until stop is called, so that a short TTL suits
// work of any length.
func (c *core[V]) keepLocked(ctx context.Context, lockKey, token string) (stop func()) {
	return tasks.Repeat(c.LockTTL/3, func() {
		// If this fails the lock runs out, and at worst the work is done twice.
		renewLockScript.Run(ctx, c.Redis, []string{lockKey}, token, c.LockTTL.Milliseconds())
	})
}

func (c *core[V]) unlock(ctx context.Context, lockKey, token string) {
	err := unlockScript.Run(context.WithoutCancel(ctx), c.Redis, []string{lockKey}, token).Err()
	c.warn("a lock stays until it expires", err)
}
