package caches

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

// maxFailures is enough to say what went wrong. A dead server fails in many words.
const maxFailures = 3

// Watch collects the failures of the backends behind some caches. A cache hides
// most of them from its readers, so a run could otherwise measure a dead Redis
// and take it for a bad strategy. The zero value is ready to use.
type Watch struct {
	// RedisExcused, if set, reports whether the run itself is breaking Redis.
	RedisExcused func() bool

	mu       sync.Mutex
	failures []string
}

// Attach makes the watch hear of every failure of config's origin and Redis.
func (w *Watch) Attach(config *cache.Config[*catalog.Item]) {
	config.Logger = slog.New(warnings{slog.Default().Handler(), w})
	source := config.Source
	config.Source.Load = func(ctx context.Context, key string) (*catalog.Item, error) {
		item, err := source.Load(ctx, key)
		return item, w.databaseFailed(err)
	}
	AroundWrites(&config.Source, func(write func() error) error { return w.databaseFailed(write()) })
}

// AroundWrites passes each of the source's writes through around.
func AroundWrites(source *cache.Source[*catalog.Item], around func(write func() error) error) {
	inner := *source
	source.Save = func(ctx context.Context, key string, item *catalog.Item) (saved *catalog.Item, err error) {
		err = around(func() (err error) {
			saved, err = inner.Save(ctx, key, item)
			return err
		})
		return saved, err
	}
	source.Delete = func(ctx context.Context, key string) error {
		return around(func() error { return inner.Delete(ctx, key) })
	}
	source.SaveBatch = func(ctx context.Context, writes []cache.Write[*catalog.Item]) error {
		return around(func() error { return inner.SaveBatch(ctx, writes) })
	}
}

// Failures returns the distinct reasons so far, such as "Redis: OOM command not allowed".
func (w *Watch) Failures() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.failures)
}

// RedisFailed records a failure of Redis, unless the run asked for it.
func (w *Watch) RedisFailed(err error) {
	if err != nil && !errors.Is(err, context.Canceled) && (w.RedisExcused == nil || !w.RedisExcused()) {
		w.add("Redis: " + err.Error())
	}
}

// DatabaseError marks an error of the origin's, so that no watch blames Redis for it.
type DatabaseError struct{ Err error }

func (e DatabaseError) Error() string { return "database: " + e.Err.Error() }
func (e DatabaseError) Unwrap() error { return e.Err }

func (w *Watch) databaseFailed(err error) error {
	if err == nil || errors.Is(err, cache.ErrNotFound) || errors.Is(err, context.Canceled) {
		return err
	}
	err = DatabaseError{err}
	w.add(err.Error())
	return err
}

func (w *Watch) add(reason string) {
	reason = run.Reason(reason)
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.failures) < maxFailures && !slices.Contains(w.failures, reason) {
		w.failures = append(w.failures, reason)
	}
}

// warnings is a log handler that shows a cache's warnings to a watch on their way.
type warnings struct {
	slog.Handler
	watch *Watch
}

func (h warnings) Handle(ctx context.Context, warning slog.Record) error {
	for attribute := range warning.Attrs {
		err, _ := attribute.Value.Any().(error)
		_, fromDatabase := errors.AsType[DatabaseError](err)
		_, refusedByRedis := errors.AsType[redis.Error](err)
		if !fromDatabase && (refusedByRedis || strings.Contains(warning.Message, "Redis")) {
			h.watch.RedisFailed(err)
		}
	}
	return h.Handler.Handle(ctx, warning)
}
