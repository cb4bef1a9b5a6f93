package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

// ItemCache is a strategy in front of the catalogue.
type ItemCache = cache.Cache[*catalog.Item]

// bloomCapacity leaves room for ten times the seeded items.
const bloomCapacity = 100_000

// Name is the prefix of this catalogue's Redis keys.
func (b *Backends) Name() string { return "stampede:" + b.Catalog.ID }

// Config turns settings into a cache's configuration, all but the Bloom filter.
// The origin counts its loads under strategy.
func (b *Backends) Config(strategy cache.Strategy, settings Settings, scope catalog.Scope) cache.Config[*catalog.Item] {
	source := scope.Source(settings.LoadTime)
	load, loads := source.Load, b.loads[strategy]
	source.Load = func(ctx context.Context, key string) (*catalog.Item, error) {
		loads.Add(1)
		return load(ctx, key)
	}
	return cache.Config[*catalog.Item]{
		Name:    b.Name(),
		TTL:     settings.TTL,
		Redis:   b.Redis,
		Source:  source,
		Codec:   catalog.Codecs[settings.Codec],
		Weigh:   (*catalog.Item).Size,
		Options: cache.Options{Timeout: settings.Timeout(), MaxMemory: int64(settings.MemoryMB) << 20, Beta: settings.Beta},
		AddOns:  settings.addOns(),
	}
}

// NewBloom builds a filter of the catalogue's ids, on config's Redis and under its name.
func (b *Backends) NewBloom(ctx context.Context, config cache.Config[*catalog.Item]) (*cache.Bloom, error) {
	filter := cache.NewBloom(config.Redis, config.Name, bloomCapacity, b.Catalog.Keys)
	if err := filter.Build(ctx); err != nil {
		return nil, fmt.Errorf("--bloom: %w", err)
	}
	return filter, nil
}

// Caches are the service's own caches: one of each strategy.
type Caches struct {
	ByStrategy map[cache.Strategy]*ItemCache
	bloom      *cache.Bloom // one for all, since a write through any creates an item for all
}

// OpenCaches gives each strategy those add-ons that make sense for it, and logs
// the reason for the others.
func (b *Backends) OpenCaches(ctx context.Context, settings Settings) (_ *Caches, err error) {
	caches := &Caches{ByStrategy: map[cache.Strategy]*ItemCache{}}
	defer func() {
		if err != nil {
			_ = caches.Close(ctx) // nothing was written yet
		}
	}()
	for _, profile := range cache.Profiles() {
		config := b.Config(profile.Strategy, settings, b.Catalog.Shared())
		if settings.Bloom && caches.bloom == nil {
			if caches.bloom, err = b.NewBloom(ctx, config); err != nil {
				return nil, err
			}
		}
		config.Bloom, config.Gutter = caches.bloom, b.Gutter
		var refusals []error
		config.AddOns, refusals = config.For(profile)
		for _, refusal := range refusals {
			slog.Warn("add-on left out", "reason", refusal)
		}
		opened, err := cache.New(profile.Strategy, config)
		if err != nil {
			return nil, err
		}
		caches.ByStrategy[profile.Strategy] = opened
	}
	var warming errgroup.Group
	for strategy, c := range caches.ByStrategy {
		if strategy != cache.Direct {
			warming.Go(func() error { return c.Warm(ctx, catalog.Keys(1, settings.Warm)...) })
		}
	}
	return caches, warming.Wait()
}

// Close drains and closes every cache.
func (c *Caches) Close(ctx context.Context) (err error) {
	for _, each := range c.ByStrategy {
		err = errors.Join(err, each.Close(ctx))
	}
	if c.bloom != nil {
		c.bloom.Close()
	}
	return err
}

// CheckGutter refuses a strategy that cannot use a gutter, with the reason.
func CheckGutter(strategy cache.Strategy) error {
	profile, err := strategy.Profile()
	_, refusals := cache.AddOns{Gutter: &redis.Client{}}.For(profile)
	return cmp.Or(err, errors.Join(refusals...))
}
