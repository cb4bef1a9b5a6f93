// Package storage opens the backends, real or embedded, and puts caches in
// front of the catalogue.
package storage

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

// Addresses say where the backends are. An empty one is embedded.
type Addresses struct {
	Redis     string `placeholder:"URL" env:"STAMPEDE_REDIS" help:"Redis to use instead of the embedded one."`
	RedisMode string `default:"standalone" enum:"standalone,cluster,sentinel,ring" env:"STAMPEDE_REDIS_MODE" help:"One of ${enum}."`
	Postgres  string `placeholder:"URL" env:"STAMPEDE_POSTGRES" help:"Postgres to use instead of the embedded database."`
	Gutter    string `placeholder:"URL" env:"STAMPEDE_GUTTER" help:"A spare Redis for use while the main one fails."`

	// These let the instances of a fleet share their parent's embedded backends.
	EmbeddedRedis    string `hidden:"" env:"STAMPEDE_EMBEDDED_REDIS"`
	EmbeddedDatabase string `hidden:"" env:"STAMPEDE_EMBEDDED_DATABASE"`
}

// Environ spells the addresses as a child process reads them. Unlike flags, the
// environment does not show passwords to other users.
func (a Addresses) Environ() []string {
	return []string{
		"STAMPEDE_REDIS=" + a.Redis, "STAMPEDE_REDIS_MODE=" + cmp.Or(a.RedisMode, string(cache.Standalone)),
		"STAMPEDE_POSTGRES=" + a.Postgres, "STAMPEDE_GUTTER=" + a.Gutter,
		"STAMPEDE_EMBEDDED_REDIS=" + a.EmbeddedRedis, "STAMPEDE_EMBEDDED_DATABASE=" + a.EmbeddedDatabase,
	}
}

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
			_ = b.Close() // the first error is the one that matters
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

// Loads is how often this process has read the origin for a strategy.
func (b *Backends) Loads(strategy cache.Strategy) int64 { return b.loads[strategy].Load() }
