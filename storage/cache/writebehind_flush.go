package cache

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
)

const (
	flushBatchSize = 200
	// maxRefusals is how many single writes may fail before a flush concludes
	// that the origin is down, rather than refusing a few bad writes.
	maxRefusals = 5
)

var errFlushBusy = errors.New("another instance is flushing")

// flushRegularly runs on every instance, so it also saves what a dead one accepted.
func (w *writeBehind[V]) flushRegularly(ctx context.Context) {
	for clock.Sleep(ctx, w.FlushEvery) {
		if err := w.flush(ctx); !errors.Is(err, errFlushBusy) {
			w.warn("accepted writes still wait in Redis", err)
		}
	}
}

// close drains the queue.
func (w *writeBehind[V]) close(ctx context.Context) error {
	for {
		err := w.flush(ctx)
		if err == nil || !w.queue.owing.Load() {
			return nil
		}
		if !clock.Sleep(ctx, retryPause) {
			return fmt.Errorf("accepted writes still wait in Redis, for the next instance to flush: %w", err)
		}
	}
}

// flush moves every queued write to the origin. One instance flushes at a time,
// which keeps the writes to a key in order.
func (w *writeBehind[V]) flush(ctx context.Context) (err error) {
	if w.queue.owing.Swap(false) {
		defer func() {
			if err != nil {
				w.queue.owing.Store(true)
			}
		}()
	}
	if exists, err := w.Redis.Exists(ctx, w.queue.hash).Result(); err != nil || exists == 0 {
		return err
	}
	lockKey, token := w.queue.hash+":lock", rand.Text()
	switch mine, err := w.setIfAbsent(ctx, lockKey, token, w.LockTTL); {
	case err == nil && !mine:
		return errFlushBusy
	case err != nil && !redis.IsOOMError(err): // a full Redis needs this flush most of all
		return err
	}
	defer w.unlock(ctx, lockKey, token)
	defer w.keepLocked(ctx, lockKey, token)()

	for cursor := uint64(0); ; {
		writes, next, scanErr := w.queue.scan(ctx, cursor, flushBatchSize)
		err = cmp.Or(err, scanErr)
		for batch := range slices.Chunk(writes, flushBatchSize) {
			saved, saveErr := w.saveBatch(ctx, batch)
			err = cmp.Or(err, saveErr, w.dequeue(ctx, saved))
			if len(saved) == 0 {
				return err
			}
		}
		if cursor = next; cursor == 0 {
			return err
		}
	}
}

// saveBatch returns the writes that reached the origin. If the batch fails it tries
// them singly, in random order, so that one bad write cannot hold up the rest.
func (w *writeBehind[V]) saveBatch(ctx context.Context, batch []Write[V]) (saved []Write[V], err error) {
	if w.Source.SaveBatch != nil && len(batch) > 1 && w.commitWrites(ctx, batch) == nil {
		return batch, nil
	}
	refusals := 0
	for _, i := range mathrand.Perm(len(batch)) {
		if failure := w.commitWrites(ctx, batch[i:i+1]); failure == nil {
			saved = append(saved, batch[i])
		} else if err, refusals = failure, refusals+1; refusals == maxRefusals {
			break
		}
	}
	return saved, err
}

// commitWrites takes one write at a time if the Source has no SaveBatch.
func (w *writeBehind[V]) commitWrites(ctx context.Context, writes []Write[V]) error {
	_, err := tasks.Guarded(ctx, w.Timeout, func(ctx context.Context) (none V, err error) {
		switch first := writes[0]; {
		case w.Source.SaveBatch != nil:
			return none, w.Source.SaveBatch(ctx, writes)
		case first.Deleted:
			return none, w.Source.Delete(ctx, first.Key)
		default:
			return w.Source.Save(ctx, first.Key, first.Value)
		}
	})
	return err
}

// dequeue drops the cached values first: until then the queue is what hides them.
func (w *writeBehind[V]) dequeue(ctx context.Context, saved []Write[V]) error {
	if len(saved) == 0 {
		return nil
	}
	for _, write := range saved {
		if err := errors.Join(w.Bloom.add(ctx, []string{write.Key}), w.invalidate(ctx, []string{write.Key})); err != nil {
			return err
		}
	}
	return w.queue.remove(ctx, saved)
}
