// Package storage opens the backends, real or embedded.
package storage

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

// Addresses say where the backends are. An empty one is embedded.
type Addresses struct {
	Redis, RedisMode, Postgres, Gutter string

	// These let the instances of a fleet share their parent's embedded backends.
	EmbeddedRedis, EmbeddedDatabase string
}

// Environment says what the backends are: Embedded, or the server's version.
type Environment struct{ Redis, Database string }

// Embedded stands for a backend that runs inside Stampede itself.
const Embedded = "embedded"

// ItemCache is a strategy in front of the catalogue.
type ItemCache = cache.Cache[*catalog.Item]

// Backends are an open Redis and a seeded catalogue.
type Backends struct {
	// Addresses lead another process to the same backends.
	Addresses   Addresses
	Environment Environment
	Redis       redis.UniversalClient
	Gutter      redis.UniversalClient // nil unless given
	Catalog     *catalog.Catalog

	loads   map[cache.Strategy]*atomic.Int64
	closers []func() error
}

// Open connects to the given backends and starts the missing ones. One that is
// given but fails is an error.
func Open(ctx context.Context, addresses Addresses) (*Backends, error) {
	b := &Backends{Addresses: addresses, loads: map[cache.Strategy]*atomic.Int64{}}
	for _, profile := range cache.Profiles() {
		b.loads[profile.Strategy] = new(atomic.Int64)
	}
	for _, open := range []func(context.Context) error{b.openRedis, b.openGutter, b.openDatabase} {
		if err := open(ctx); err != nil {
			_ = b.Close() // The first error is the one to report.
			return nil, err
		}
	}
	return b, nil
}

// Close disconnects, and stops and deletes the embedded backends.
func (b *Backends) Close() (err error) {
	for _, closer := range slices.Backward(b.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

// Name is the prefix of this catalogue's Redis keys.
func (b *Backends) Name() string { return "stampede:" + b.Catalog.ID }

// Source is the origin for one of a strategy's caches. It counts its loads for Loads.
func (b *Backends) Source(strategy cache.Strategy, scope catalog.Scope, loadTime time.Duration) cache.Source[*catalog.Item] {
	source := scope.Source(loadTime)
	load, loads := source.Load, b.loads[strategy]
	source.Load = func(ctx context.Context, key string) (*catalog.Item, error) {
		loads.Add(1)
		return load(ctx, key)
	}
	return source
}

// Loads is how often this process has read the origin for a strategy.
func (b *Backends) Loads(strategy cache.Strategy) int64 { return b.loads[strategy].Load() }
