package cache

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/redis/go-redis/v9"
)

// store keeps entries under plain Redis keys. Nothing stops a slow reader from
// storing a value that a write has since replaced; leases.go is the cure.
type store[V any] struct {
	*core[V]
	client redis.UniversalClient
	copies int
	maxTTL time.Duration
	gutter *store[V] // nil without that add-on
}

func newStore[V any](c *core[V]) *store[V] {
	s := &store[V]{core: c, client: c.Redis, copies: max(c.Copies, 1), maxTTL: 2 * maxTTL}
	if c.Gutter != nil {
		s.gutter = &store[V]{core: c, client: c.Gutter, copies: 1, maxTTL: c.GutterTTL}
	}
	return s
}

// lookup returns nil on a miss, and an error only if Redis failed.
func (s *store[V]) lookup(ctx context.Context, key string) (*entry[V], error) {
	data, err := s.client.Get(ctx, s.redisKey(key, rand.IntN(s.copies))).Bytes()
	if err != nil && !isMiss(err) {
		return nil, err
	}
	return s.decode(data), nil
}

// isMiss counts a key of the wrong type as absent: the next SET repairs it.
func isMiss(err error) bool {
	return errors.Is(err, redis.Nil) || redis.HasErrorPrefix(err, "WRONGTYPE")
}

// fill loads key and stores it.
func (s *store[V]) fill(ctx context.Context, key string) answer[V] {
	a := s.load(ctx, key)
	if s.keeps(a.entry) {
		s.warn("a loaded value was not cached", s.set(ctx, key, a.entry))
	}
	return a
}

// fillUnlessCached takes a second look first: between a reader's miss and its
// turn to load, the previous load may have ended.
func (s *store[V]) fillUnlessCached(ctx context.Context, key string) answer[V] {
	if cached, _ := s.lookup(ctx, key); cached != nil {
		return cached.as(Hit)
	}
	return s.fill(ctx, key)
}

func (s *store[V]) set(ctx context.Context, key string, e *entry[V]) error {
	data, err := s.encode(e)
	if err != nil {
		return err
	}
	return s.eachCopy(ctx, key, func(pipe redis.Pipeliner, redisKey string) {
		pipe.Set(ctx, redisKey, data, min(e.remaining(), s.maxTTL))
	})
}

// invalidate deletes rather than sets: deletes give the same result in any order.
func (s *store[V]) invalidate(ctx context.Context, key string) error {
	s.clearGutter(ctx, key)
	return s.eachCopy(ctx, key, func(pipe redis.Pipeliner, redisKey string) { pipe.Del(ctx, redisKey) })
}

func (s *store[V]) eachCopy(ctx context.Context, key string, queue func(redis.Pipeliner, string)) error {
	pipe := s.client.Pipeline()
	for n := range s.copies {
		queue(pipe, s.redisKey(key, n))
	}
	_, err := pipe.Exec(ctx)
	return err
}
