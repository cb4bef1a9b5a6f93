package cache

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/moby/locker"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/loads"
	"github.com/stampede/stampede/storage/cache/internal/queue"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
)

// WriteBehind acknowledges a write once it is in a queue in Redis, where it
// survives this instance. Writes to one key replace each other there, and go to
// the origin in batches every Options.FlushEvery, with retries, and at Close.
// Reads look in the queue first and then work as in [Leased].
//
// It keeps its weakness on purpose: losing Redis loses the writes that wait in
// it. While Redis is unreachable writes are refused, and reads do not see the
// queue. A flush overwrites what was written around the cache, unless
// Source.SaveBatch takes care not to.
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
	queue   *queue.Queue
	format  queueFormat[V]
	writers locker.Locker // by key: local writers take turns instead of colliding in Redis
	// flusher outlives the cache's other tasks, because a save that is cancelled may still land.
	flusher      *tasks.Group
	flusherEnded chan struct{}

	mu       sync.Mutex
	accepted queue.Stamp    // of this instance's last write, until the origin is known to have it
	unsent   []queue.Report // what Redis has yet to hear about saves
}

func newWriteBehind[V any](c *core[V]) strategy[V] {
	w := &writeBehind[V]{leases: newLeases(c), format: newQueueFormat(c)}
	w.queue = queue.New(c.link, queue.Settings{
		Prefix: c.prefix, LegacyPrefix: c.Name + ":v1:" + string(WriteBehind) + ":",
		Build: c.build, TTL: c.LockTTL, Landing: c.Timeout + lateCommitMargin,
	})
	w.startFlushing()
	return w
}

func (w *writeBehind[V]) get(ctx context.Context, key string) answer[V] {
	if a, answered := w.getQueued(ctx, key); answered {
		return a
	}
	return w.resolve(ctx, request[V]{key: key})
}

func (w *writeBehind[V]) getQueued(ctx context.Context, key string) (a answer[V], answered bool) {
	queued, _, err := w.peek(ctx, key)
	switch {
	case errors.Is(err, errQueueUnreachable):
		return w.bypass(ctx, key, err), true
	case err != nil:
		return failed[V](err), true
	case queued == nil:
		return a, false
	case queued.Deleted:
		return (&entry[V]{absent: true}).as(Hit), true
	}
	return (&entry[V]{value: queued.Value}).as(Hit), true
}

var errQueueUnreachable = errors.New("read the queue in Redis")

// peek returns the key's queued write, if it has one. If only another build can
// read that write, peek has it flushed, and waits.
func (w *writeBehind[V]) peek(ctx context.Context, key string) (*Write[V], queue.Version, error) {
	for began := clock.Now(); ; {
		queued, version, err := w.queue.Peek(ctx, key)
		if err != nil {
			return nil, "", fmt.Errorf("%w: %w", errQueueUnreachable, err)
		}
		if queued == nil {
			return nil, version, nil
		}
		write, err := w.format.decode(ctx, *queued)
		if !errors.Is(err, ErrUnreadable) {
			return &write, version, err
		}
		if clock.Now()-began >= w.Timeout {
			return nil, "", fmt.Errorf("%w: %w", ErrWaitTimeout, err)
		}
		loads.Pass(ctx)
		_, _ = w.queue.Beat(ctx, true) // If Redis has failed, the next look says so.
		clock.Sleep(ctx, clock.PollPause(began))
		if err := w.interruption(ctx); err != nil {
			return nil, "", err
		}
	}
}

func (w *writeBehind[V]) put(ctx context.Context, key string, value V) (V, error) {
	return w.enqueue(ctx, key, func(ctx context.Context, queued *Write[V]) (Write[V], error) {
		switch {
		case w.Source.Merge == nil:
			return Write[V]{Value: value}, nil
		case queued != nil:
			return Write[V]{Value: w.Source.Merge(queued.Value, !queued.Deleted, value)}, nil
		}
		stored := w.resolve(ctx, request[V]{key: key})
		if stored.err != nil {
			return Write[V]{}, stored.err
		}
		return Write[V]{Value: w.Source.Merge(stored.value, !stored.absent, value)}, nil
	})
}

func (w *writeBehind[V]) delete(ctx context.Context, key string) error {
	_, err := w.enqueue(ctx, key, func(_ context.Context, queued *Write[V]) (Write[V], error) {
		write := Write[V]{Deleted: true}
		if w.Source.Tombstone != nil {
			if queued != nil {
				write.Value = queued.Value
			}
			write.Value = w.Source.Tombstone(key, write.Value)
		}
		return write, nil
	})
	return err
}

// enqueue queues the write that next makes from the key's queued one, and starts
// again if the key changed meanwhile.
func (w *writeBehind[V]) enqueue(ctx context.Context, key string, next func(context.Context, *Write[V]) (Write[V], error)) (none V, err error) {
	ctx, cancel := context.WithTimeout(ctx, w.Timeout)
	defer cancel()
	if w.Source.Merge == nil && w.Source.Tombstone == nil {
		// The write depends on no other, unless it would replace one with fields that this build lacks.
		write, _ := next(ctx, nil)
		if err := w.add(ctx, key, write, queue.OwnBuild); !errors.Is(err, queue.ErrChanged) {
			return write.Value, err
		}
	}
	w.writers.Lock(key)
	defer w.writers.Unlock(key) //nolint:errcheck // fails only for a key that is not locked
	for ctx.Err() == nil {
		queued, version, err := w.peek(ctx, key)
		if err != nil {
			return none, err
		}
		write, err := next(ctx, queued)
		if err != nil {
			return none, err
		}
		if err := w.add(ctx, key, write, version); !errors.Is(err, queue.ErrChanged) {
			return write.Value, err
		}
	}
	return none, ctx.Err()
}

func (w *writeBehind[V]) add(ctx context.Context, key string, write Write[V], expected queue.Version) error {
	data, err := w.format.encode(write)
	if err != nil {
		return err
	}
	stamp, err := w.queue.Add(context.WithoutCancel(ctx), key, data, expected)
	switch {
	case errors.Is(err, queue.ErrFull):
		return fmt.Errorf("%w: %w", ErrOverloaded, err)
	case err != nil:
		return fmt.Errorf("queue the write in Redis: %w", err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.accepted = max(w.accepted, stamp)
	return nil
}

func (w *writeBehind[V]) update(context.Context, []string, commitFunc) error {
	return fmt.Errorf("cache: %s cannot run Update, because a queued write would later overwrite the transaction: %w", WriteBehind, errors.ErrUnsupported)
}

func (w *writeBehind[V]) check(ctx context.Context) error {
	if err := w.leases.check(ctx); err != nil {
		return err
	}
	return w.queue.Check(ctx)
}
