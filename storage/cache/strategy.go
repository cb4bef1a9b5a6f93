package cache

import (
	"context"

	"github.com/stampede/stampede/storage/cache/internal/clock"
)

// strategy is what each strategy's file implements. The interfaces after it are
// for what only some strategies do.
type strategy[V any] interface {
	get(ctx context.Context, key string) answer[V]
	// invalidate runs after the keys have changed in the origin.
	invalidate(ctx context.Context, keys []string) error
}

// peeker answers some reads from local memory alone.
type peeker[V any] interface {
	// peek returns nil unless the read is a plain hit. It must not block.
	peek(key string, now clock.Instant) *entry[V]
}

// queuer has writes that the origin lacks, so no read may go straight to the origin.
type queuer[V any] interface {
	getQueued(ctx context.Context, key string) (a answer[V], answered bool)
}

// updater runs commits itself. Otherwise a write commits and then invalidates.
// Once it has begun a write, it must not let the end of ctx cut that short.
type updater interface {
	update(ctx context.Context, keys []string, commit commitFunc) error
}

// putter has its own path for Put.
type putter[V any] interface {
	put(ctx context.Context, key string, value V) (V, error)
}

// deleter has its own path for Delete.
type deleter interface {
	delete(ctx context.Context, key string) error
}

// grouper invalidates keys without being given a list of them.
type grouper interface {
	invalidateTags(ctx context.Context, tags []string) error
	clear(ctx context.Context) error
}

// follower follows Config.Changes.
type follower interface {
	sync(ctx context.Context) error
}

// warmer needs more than one read to cache a key.
type warmer interface {
	readsToWarm() int
}

// checker needs something of its servers.
type checker interface {
	check(ctx context.Context) error
}

// leaser holds a read lease.
type leaser interface {
	lease() (held, feedCurrent bool)
}

// closer has something to do once its background work has ended.
type closer interface {
	close(ctx context.Context) error
}
