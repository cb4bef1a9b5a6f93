package main

import (
	"context"
	"time"

	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

// longTTL keeps expiry out of a measurement of hits.
const longTTL = time.Hour

// setup is what every cache under test is given. Instances that are opened from
// the same setup form a fleet.
type setup struct {
	backends *storage.Backends
	settings run.Settings
	scope    catalog.Scope
	name     string // the prefix of its Redis keys
	source   cache.Source[*catalog.Item]
	codec    catalog.Codec // for the peers that store bytes
}

// newSetup returns one that starts cold, with keys and writes of its own.
func newSetup(backends *storage.Backends, ttl, loadTime time.Duration) setup {
	settings := run.DefaultSettings()
	settings.TTL, settings.LoadTime = ttl, loadTime
	id := catalog.NewScopeName()
	scope := backends.Catalog.Private(id)
	return setup{backends, settings, scope, "peers:" + id, scope.Source(loadTime), catalog.Codecs[settings.Codec]}
}

func (s setup) redisKey(key string) string { return s.name + ":" + key }

// drop deletes the setup's keys and rows. It ignores errors, because whatever is left
// expires.
func (s setup) drop() {
	_ = storage.DeleteKeys(context.Background(), s.backends.Redis, s.name)
	_ = s.scope.Drop(context.Background())
}

// peer is a way to cache.
type peer struct {
	name string
	open func(setup) (instance, error)
}

// instance is one process's cache.
type instance struct {
	get        func(ctx context.Context, key string) (*catalog.Item, error)
	invalidate func(ctx context.Context, key string) error
	close      func()
}
