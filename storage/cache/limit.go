package cache

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"
)

type loadFunc[V any] = func(ctx context.Context, key string) (V, error)

// limited lets at most limit loads run at once. Refusing the rest keeps the
// origin fast for some readers, where admitting them would make it slow for all.
func limited[V any](load loadFunc[V], limit int, wait time.Duration) loadFunc[V] {
	places := semaphore.NewWeighted(int64(limit))
	return func(ctx context.Context, key string) (value V, err error) {
		if !places.TryAcquire(1) {
			waiting, cancel := context.WithTimeout(ctx, wait)
			defer cancel()
			if places.Acquire(waiting, 1) != nil {
				return value, fmt.Errorf("%w: %d loads are in flight", ErrOverloaded, limit)
			}
		}
		defer places.Release(1)
		return load(ctx, key)
	}
}
