// Package caches turns a user's settings into caches in front of the catalogue.
package caches

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

// bloomCapacity leaves room for ten times the seeded items.
const bloomCapacity = 100_000

// Config turns settings into a cache's configuration, without a Bloom filter or a gutter.
// The cache's loads are counted under strategy, and coherent follows the scope's commits.
func Config(b *storage.Backends, strategy cache.Strategy, settings run.Settings, scope catalog.Scope) cache.Config[*catalog.Item] {
	var changes cache.Feed
	if strategy == cache.Coherent {
		changes = scope.Changes()
	}
	return cache.Config[*catalog.Item]{
		Name:    b.Name(),
		TTL:     settings.TTL,
		Redis:   b.Redis,
		Source:  b.Source(strategy, scope, settings.LoadTime),
		Changes: changes,
		Codec:   catalog.Codecs[settings.Codec],
		Weigh:   (*catalog.Item).Size,
		Options: options(settings),
		AddOns:  addOns(settings),
	}
}

// OptionsInForce are what the settings ask for, with the cache's own defaults for the rest.
func OptionsInForce(strategy cache.Strategy, s run.Settings) cache.Options {
	return cache.Config[*catalog.Item]{TTL: s.TTL, Options: options(s)}.WithDefaults(strategy).Options
}

func options(s run.Settings) cache.Options {
	return cache.Options{Timeout: s.Timeout(), MaxMemory: int64(s.MemoryMB) << 20, Beta: s.Beta}
}

func addOns(s run.Settings) cache.AddOns {
	return cache.AddOns{Jitter: s.Jitter, NegativeTTL: s.NegativeTTL, Copies: s.Copies, OriginLimit: s.OriginLimit, OriginWait: s.OriginWait}
}

const maxBloomItems = 1_000_000

// NewBloom builds a filter of the catalogue's ids, on config's Redis and under its name.
// It also has the extra items of a test that asks for smallItems.
func NewBloom(ctx context.Context, b *storage.Backends, config cache.Config[*catalog.Item], smallItems int) (*cache.Bloom, error) {
	if smallItems > maxBloomItems {
		return nil, fmt.Errorf("--bloom takes up to %d keys, not %d", maxBloomItems, smallItems)
	}
	filter := cache.NewBloom(config.Redis, config.Name, bloomCapacity+uint(max(smallItems-catalog.SmallItems, 0)), func(ctx context.Context) ([]string, error) {
		seeded, err := b.Catalog.Keys(ctx)
		return append(seeded, catalog.ExtraKeys(smallItems)...), err
	})
	if err := filter.Build(ctx); err != nil {
		return nil, fmt.Errorf("--bloom: %w", err)
	}
	return filter, nil
}

// checkTimeout bounds what a backend that hangs adds to the opening of a cache.
const checkTimeout = 3 * time.Second

// New is cache.New, but refuses a strategy that Redis cannot support, which would otherwise
// send every read to the origin. A backend that merely fails now is no reason to refuse.
func New(strategy cache.Strategy, config cache.Config[*catalog.Item]) (*storage.ItemCache, error) {
	opened, err := cache.New(strategy, config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
	defer cancel()
	if err := opened.Check(ctx); errors.Is(err, cache.ErrUnsuitable) {
		cancel()
		_ = opened.Close(ctx) // It has nothing to finish.
		return nil, err
	}
	return opened, nil
}

// Set holds the service's own caches: one of each strategy.
type Set struct {
	ByStrategy map[cache.Strategy]*storage.ItemCache
	// Unsuitable says why each of the other strategies cannot run on this Redis.
	Unsuitable map[cache.Strategy]error
	bloom      *cache.Bloom // shared, because an item created through one cache exists for all
}

// Open builds and warms one cache of each strategy that Redis supports. Each gets the add-ons
// that it can use, and the reason for leaving out any other is logged.
func Open(ctx context.Context, b *storage.Backends, settings run.Settings) (_ *Set, err error) {
	set := &Set{ByStrategy: map[cache.Strategy]*storage.ItemCache{}, Unsuitable: map[cache.Strategy]error{}}
	defer func() {
		if err != nil {
			_ = set.Close(ctx) // nothing was written yet
		}
	}()
	for _, profile := range cache.Profiles() {
		config := Config(b, profile.Strategy, settings, b.Catalog.Shared())
		if settings.Bloom && set.bloom == nil {
			if set.bloom, err = NewBloom(ctx, b, config, catalog.SmallItems); err != nil {
				return nil, err
			}
		}
		config.Bloom, config.Gutter = set.bloom, b.Gutter
		var refusals []error
		config.AddOns, refusals = config.For(profile)
		for _, refusal := range refusals {
			slog.Warn("add-on left out", "reason", refusal)
		}
		opened, err := New(profile.Strategy, config)
		if errors.Is(err, cache.ErrUnsuitable) {
			slog.Warn("strategy left out", "reason", err)
			set.Unsuitable[profile.Strategy] = err
			continue
		}
		if err != nil {
			return nil, err
		}
		set.ByStrategy[profile.Strategy] = opened
	}
	var warming errgroup.Group
	for strategy, c := range set.ByStrategy {
		if strategy != cache.Direct {
			warming.Go(func() error { return c.Warm(ctx, catalog.Keys(1, settings.Warm)...) })
		}
	}
	return set, warming.Wait()
}

// Close drains and closes every cache.
func (c *Set) Close(ctx context.Context) (err error) {
	for _, each := range c.ByStrategy {
		err = errors.Join(err, each.Close(ctx))
	}
	if c.bloom != nil {
		c.bloom.Close()
	}
	return err
}
