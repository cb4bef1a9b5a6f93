package cache

import (
	"context"
	"errors"
	"fmt"

	"github.com/moby/locker"
)

// WriteBehind acknowledges a write once it is in a queue in Redis, where it
// survives this instance. Writes to one key replace each other there, and go to
// the origin in batches every Options.FlushEvery, with retries, and at Close.
// Reads look in the queue first and then work as in [Leased].
//
// It keeps its weakness on purpose: losing Redis loses the writes that wait in
// it. While Redis is unreachable writes are refused, and reads do not see the
// queue. A flush overwrites whatever was written around the cache.
const WriteBehind Strategy = "write-behind"

var writeBehindProfile = Profile{
	Strategy:       WriteBehind,
	How:            "A write is acknowledged once it is queued in Redis, and reaches the database later, in a batch. Losing Redis loses the queue.",
	LoadsPerExpiry: "one",
	WhoWaits:       "everyone who misses",
	Staleness:      "never while Redis is up; queued writes are lost with it",
	OutsideWrite:   oneTTL,
	WithoutRedis:   "every read loads and misses queued writes; writes are refused",
	Cost:           "two round trips and a decode per hit",
	Guarantees:     OneLoadPerInstance | OneLoadPerFleet | SharedWrites,
	tier:           fencedRedis,
	encodes:        true,
}

type writeBehind[V any] struct {
	*leases[V]
	queue   *writeQueue[V]
	writers locker.Locker // by key: local writers take turns instead of colliding in Redis
}

func newWriteBehind[V any](c *core[V]) strategy[V] {
	w := &writeBehind[V]{leases: newLeases(c), queue: newWriteQueue(c)}
	c.tasks.Start(context.Background(), w.flushRegularly)
	return w
}

func (w *writeBehind[V]) get(ctx context.Context, key string) answer[V] {
	queued, _, err := w.queue.peek(ctx, key)
	switch {
	case err != nil:
		return w.bypass(ctx, key, err)
	case queued != nil:
		return queued.as(Hit)
	}
	return w.resolve(ctx, request[V]{key: key})
}

func (w *writeBehind[V]) put(ctx context.Context, key string, value V) (merged V, err error) {
	if w.Source.Merge == nil {
		_, err := w.queue.add(ctx, key, w.newEntry(key, value, false, 0), anyState)
		return value, err
	}
	ctx, cancel := context.WithTimeout(ctx, w.Timeout)
	defer cancel()
	w.writers.Lock(key)
	defer w.writers.Unlock(key) //nolint:errcheck // fails only for a key that is not locked

	// Merge into the current value, and start again if that changed meanwhile.
	for {
		current, seen, err := w.queue.peek(ctx, key)
		if err != nil {
			return merged, err
		}
		if current == nil {
			stored := w.resolve(ctx, request[V]{key: key})
			if stored.err != nil {
				return merged, stored.err
			}
			current = stored.entry
		}
		merged = w.Source.Merge(current.value, !current.absent, value)
		if added, err := w.queue.add(ctx, key, w.newEntry(key, merged, false, 0), seen); added || err != nil {
			return merged, err
		}
	}
}

func (w *writeBehind[V]) delete(ctx context.Context, key string) error {
	_, err := w.queue.add(ctx, key, &entry[V]{absent: true}, anyState)
	return err
}

func (w *writeBehind[V]) update(context.Context, []string, commitFunc) error {
	return fmt.Errorf("cache: %s cannot run Update, because a queued write would later overwrite the transaction: %w", WriteBehind, errors.ErrUnsupported)
}
