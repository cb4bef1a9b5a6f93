package storage

import (
	"context"
	"errors"
	"log/slog"
	"regexp"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/storage/cache/masters"
	"github.com/stampede/stampede/storage/catalog"
)

const (
	// HeartbeatEvery is how often a run should call Heartbeat.
	HeartbeatEvery = 5 * time.Second
	// A run that has been silent for silenceLimit is taken to be dead.
	silenceLimit = 45 * time.Second
	// heartbeatTTL is long, so that what remains of it shows when the last beat was. A missing
	// key proves nothing, because Redis may have lost it.
	heartbeatTTL = 72 * time.Hour
	// sweepTimeout bounds what a sweep adds to a start. The next one carries on.
	sweepTimeout = 10 * time.Second
)

// RunName is the prefix of the Redis keys of the run with the given scope name.
func (b *Backends) RunName(scope string) string { return b.Name() + ":run:" + scope }

// runKey matches the keys of any catalogue's runs, since each embedded database has a new id.
var runKey = regexp.MustCompile(`^(stampede:[\w-]+:run:([0-9a-z]+)):`)

func heartbeatKey(runName string) string { return runName + ":heartbeat" }

// Heartbeat shows other machines that a run is alive.
func (b *Backends) Heartbeat(ctx context.Context, scope string) error {
	return b.Redis.Set(ctx, heartbeatKey(b.RunName(scope)), "", heartbeatTTL).Err()
}

// SweepLeftovers deletes the rows and keys of runs that were killed. It needs proof of that:
// the process is gone, its heartbeat has stopped, or the run is days old.
func (b *Backends) SweepLeftovers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	// The rows go first, because their heartbeat is among the keys.
	err := b.sweepRows(ctx)
	if err == nil {
		err = b.sweepKeys(ctx)
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		slog.Warn("what killed runs may have left was not cleaned up", "error", err)
	}
}

func (b *Backends) sweepRows(ctx context.Context) error {
	scopes, err := b.Catalog.Scopes(ctx)
	for _, scope := range scopes {
		if b.isDead(ctx, b.RunName(scope), scope) {
			err = errors.Join(err, b.Catalog.Private(scope).Drop(ctx))
		}
	}
	return err
}

func (b *Backends) sweepKeys(ctx context.Context) error {
	var mu sync.Mutex
	scopes := map[string]string{} // by run name
	err := masters.Each(ctx, b.Redis, func(ctx context.Context, server redis.UniversalClient) error {
		keys := server.Scan(ctx, 0, "stampede:*:run:*", 1000).Iterator()
		for key := range keys.Vals(ctx) {
			if parts := runKey.FindStringSubmatch(key); parts != nil {
				mu.Lock()
				scopes[parts[1]] = parts[2]
				mu.Unlock()
			}
		}
		return keys.Err()
	})
	for runName, scope := range scopes {
		if b.isDead(ctx, runName, scope) {
			err = errors.Join(err, DeleteKeys(ctx, b.Redis, runName))
		}
	}
	return err
}

func (b *Backends) isDead(ctx context.Context, runName, scope string) bool {
	if inUse, known := catalog.ScopeInUse(scope); known {
		return !inUse
	}
	left := b.Redis.PTTL(ctx, heartbeatKey(runName)).Val()
	return left > 0 && heartbeatTTL-left > silenceLimit
}

// DeleteKeys empties the cache of the given name, and touches no other key.
// The name must hold no glob characters.
func DeleteKeys(ctx context.Context, client redis.UniversalClient, name string) error {
	return masters.Each(ctx, client, func(ctx context.Context, server redis.UniversalClient) error {
		pipe := server.Pipeline()
		keys := server.Scan(ctx, 0, name+":*", 1000).Iterator()
		for key := range keys.Vals(ctx) {
			pipe.Del(ctx, key)
		}
		_, err := pipe.Exec(ctx)
		return errors.Join(keys.Err(), err)
	})
}
