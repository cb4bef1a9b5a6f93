package cache

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/storage/cache/internal/link"
)

// store keeps entries under plain Redis keys, as a hash with a field for each
// build of the program. Nothing stops a slow reader from storing a value that a
// write has since replaced. leases.go is the cure for that.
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
	e, err := s.lookupAnyAge(ctx, key)
	if e != nil && e.overdue() > 0 { // Another build's value can keep the key alive.
		return nil, nil
	}
	return e, err
}

func (s *store[V]) lookupAnyAge(ctx context.Context, key string) (*entry[V], error) {
	redisKey := s.redisKey(key, rand.IntN(s.copies))
	// In a pipeline the command passes by a client-side cache, which hears of writes late.
	pipe := link.ClientFor(s.client, redisKey).Pipeline()
	reply := pipe.HGet(ctx, redisKey, s.build)
	switch _, err := pipe.Exec(ctx); {
	case redis.HasErrorPrefix(err, "WRONGTYPE"):
		return nil, s.client.Del(ctx, redisKey).Err() // This makes room for the next value.
	case err != nil && !errors.Is(err, redis.Nil):
		return nil, err
	}
	data, _ := reply.Bytes()
	return s.decode(data), nil
}

// fill loads key and stores it.
func (s *store[V]) fill(ctx context.Context, key string) answer[V] {
	a := s.load(ctx, key)
	if a.cacheable() {
		s.warn("a loaded value was not cached", s.set(ctx, key, a.entry, a.redisTTL(0), false))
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

// set stores every copy of e. After a write, the values of other builds must go.
func (s *store[V]) set(ctx context.Context, key string, e *entry[V], ttl time.Duration, afterWrite bool) error {
	data, err := s.encode(e)
	if err != nil {
		return err
	}
	var copies errgroup.Group
	for n := range s.copies {
		copies.Go(func() error {
			redisKey := s.redisKey(key, n)
			transaction := link.ClientFor(s.client, redisKey).TxPipeline()
			if afterWrite {
				transaction.Del(ctx, redisKey)
			}
			transaction.HSet(ctx, redisKey, s.build, data)
			transaction.PExpire(ctx, redisKey, min(ttl, s.maxTTL))
			commands, err := transaction.Exec(ctx)
			// A transaction's own error says only that it was discarded. The command that
			// Redis refused says why, as in OOM.
			for _, command := range commands {
				if refusal := command.Err(); refusal != nil && !redis.IsExecAbortError(refusal) {
					return refusal
				}
			}
			return err
		})
	}
	return copies.Wait()
}

// invalidate deletes rather than sets, because deletes give the same result in any order.
func (s *store[V]) invalidate(ctx context.Context, keys []string) error {
	s.clearGutter(ctx, keys)
	for some := range slices.Chunk(keys, max(maxPage/s.copies, 1)) {
		var redisKeys []string
		for _, key := range some {
			for n := range s.copies {
				redisKeys = append(redisKeys, s.redisKey(key, n))
			}
		}
		if err := link.Delete(ctx, s.client, redisKeys); err != nil {
			return err
		}
	}
	return nil
}

// check stores a value for a moment, under a name that no key can have.
func (s *store[V]) check(ctx context.Context) error {
	name := s.prefix + "check"
	transaction := link.ClientFor(s.client, name).TxPipeline()
	transaction.HSet(ctx, name, s.build, "")
	transaction.PExpire(ctx, name, time.Second)
	transaction.HGet(ctx, name, s.build)
	transaction.Del(ctx, name)
	_, err := transaction.Exec(ctx)
	return link.Explain(err)
}
