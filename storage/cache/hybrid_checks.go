package cache

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/redis/go-redis/v9"
)

// checks reads Hybrid's UUIDs in batches: while one round trip is under way,
// new readers gather for the next. A reader never takes the answer to one that
// left before it arrived, since a write may have come in between.
type checks[V any] struct {
	*core[V]
	mu      sync.Mutex
	sending bool
	next    *checkBatch
}

type checkBatch struct {
	byKey map[string]*check
	done  chan struct{}
	// prompt ends when the batch is done or late. Until then its readers do not
	// watch their own contexts, which would cost more than their share of the check.
	prompt    context.Context
	endPrompt context.CancelFunc
}

// lateAfter is the longest that a batch keeps a reader who has left.
const lateAfter = 20 * time.Millisecond

type check struct {
	token string
	err   error
}

// token returns key's UUID, or "" if it has none, and slides its TTL.
func (c *checks[V]) token(ctx context.Context, key string) (string, error) {
	c.mu.Lock()
	if !c.sending { // alone: no batch, and no hand-over to another goroutine
		c.sending = true
		c.mu.Unlock()
		defer c.handOver()
		return c.result(ctx, key, c.ask(ctx, c.Redis, key))
	}
	if c.next == nil {
		c.next = &checkBatch{byKey: map[string]*check{}, done: make(chan struct{})}
		c.next.prompt, c.next.endPrompt = context.WithTimeout(context.Background(), lateAfter)
	}
	batch := c.next
	mine := batch.byKey[key]
	if mine == nil {
		mine = &check{}
		batch.byKey[key] = mine
	}
	c.mu.Unlock()

	<-batch.prompt.Done()
	if late := errors.Is(batch.prompt.Err(), context.DeadlineExceeded); late {
		select {
		case <-batch.done:
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	return mine.token, mine.err
}

// handOver sends whatever gathered during a lone reader's round trip.
func (c *checks[V]) handOver() {
	if batch := c.take(); batch != nil {
		go func() {
			for ; batch != nil; batch = c.take() {
				c.send(c.tasks.life, batch)
				runtime.Gosched() // readers who are about to arrive join the next batch
			}
		}()
	}
}

func (c *checks[V]) take() (batch *checkBatch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	batch, c.next = c.next, nil
	c.sending = batch != nil
	return batch
}

func (c *checks[V]) send(ctx context.Context, batch *checkBatch) {
	defer batch.endPrompt()
	defer close(batch.done)
	pipe := c.Redis.Pipeline()
	replies := make(map[string]*redis.StringCmd, len(batch.byKey))
	for key := range batch.byKey {
		replies[key] = c.ask(ctx, pipe, key)
	}
	_, _ = pipe.Exec(ctx) // each reply carries its own error
	for key, check := range batch.byKey {
		check.token, check.err = c.result(ctx, key, replies[key])
	}
}

// ask uses GETEX: renewing with SET could bring back a deleted UUID.
func (c *checks[V]) ask(ctx context.Context, to redis.Cmdable, key string) *redis.StringCmd {
	return to.GetEx(ctx, c.redisKey(key, 0), c.jittered(c.TTL))
}

func (c *checks[V]) result(ctx context.Context, key string, reply *redis.StringCmd) (string, error) {
	token, err := reply.Result()
	switch {
	case errors.Is(err, redis.Nil):
		return "", nil
	case err != nil && !isMiss(err):
		return "", err
	case uuid.Validate(token) != nil || token == nilUUID:
		return "", c.Redis.Del(ctx, c.redisKey(key, 0)).Err() // garbage: clear the way for a UUID
	}
	return token, nil
}
