package cache

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/storage/cache/internal/filter"
	"github.com/stampede/stampede/storage/cache/internal/link"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
	"github.com/stampede/stampede/storage/cache/internal/writelog"
	"github.com/stampede/stampede/storage/cache/masters"
)

// Bloom is a Bloom filter of the origin's keys, kept in Redis and shared by a
// fleet. It answers for about 99.5% of absent keys, so they cost no load.
//
// It never hides a key that a cache with this filter wrote, on any instance:
// whenever Redis fails or may have lost bits, every key passes until the filter
// has been rebuilt, and a write is refused if its key cannot be added. A key
// created around the caches needs [Cache.Invalidate], or waits for the next
// rebuild, at most ten minutes away.
type Bloom struct {
	filter   *filter.Filter
	listKeys func(ctx context.Context) ([]string, error)
	tasks    *tasks.Group
	building atomic.Bool // whether a build runs in the background
	unlink   func()
}

// NewBloom returns a filter sized for capacity keys; more only let more absent
// keys pass. listKeys returns every key that the origin has. Instances with the
// same name share one filter, which has the capacity of whichever built it.
// Close it after the caches that use it.
func NewBloom(client redis.UniversalClient, name string, capacity uint, listKeys func(ctx context.Context) ([]string, error)) *Bloom {
	client, _ = masters.Unwrap(client) // The filter lives on one server, so it can use any wrapper.
	l := link.Open(client, writelog.DefaultLease)
	return &Bloom{
		filter: filter.New(l, name+":"+keyFormat+":", capacity), listKeys: listKeys,
		tasks: tasks.NewGroup(), unlink: sync.OnceFunc(l.Close),
	}
}

// Build fills the filter, unless another instance has or is about to. Without
// this call the first load starts a build in the background.
func (b *Bloom) Build(ctx context.Context) error { return b.filter.Build(ctx, b.listKeys, true) }

// Close ends a build that is running in the background.
func (b *Bloom) Close() {
	b.tasks.Stop()
	b.unlink()
}

// excludes reports whether key surely does not exist. A nil filter excludes nothing.
func (b *Bloom) excludes(ctx context.Context, key string, warn func(string, error)) bool {
	if b == nil {
		return false
	}
	answer, err := b.filter.Test(ctx, key)
	if ctx.Err() == nil {
		warn("the Bloom filter lets every key pass", err)
	}
	if answer == filter.Missing && !b.building.Swap(true) {
		b.tasks.Start(context.Background(), func(ctx context.Context) {
			defer b.building.Store(false)
			if err := b.filter.Build(ctx, b.listKeys, false); ctx.Err() == nil {
				warn("the Bloom filter could not be built", err)
			}
		})
	}
	return answer == filter.Absent
}

// expect runs before a write that may create keys within the given time. They
// are then never hidden, even if the writer dies. A nil filter does nothing.
func (b *Bloom) expect(ctx context.Context, keys []string, within time.Duration) error {
	if b == nil {
		return nil
	}
	if err := b.filter.Add(ctx, keys, within); err != nil {
		return fmt.Errorf("add keys to the Bloom filter: %w", err)
	}
	return nil
}

// add runs after a commit that may have created keys.
func (b *Bloom) add(ctx context.Context, keys []string) error { return b.expect(ctx, keys, 0) }

// discard drops the filter, because keys may have been created that it cannot be told of.
func (b *Bloom) discard(ctx context.Context) error {
	if b == nil {
		return nil
	}
	return b.filter.Discard(ctx)
}

func (b *Bloom) check(ctx context.Context) error {
	_, err := b.filter.Test(ctx, "")
	return err
}
