package main

import (
	"context"

	"github.com/stampede/stampede/loadtest/caches"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

var coherentPeer = peer{string(cache.Coherent), func(s setup) (instance, error) {
	c, err := openStrategy(s, cache.Coherent)
	if err != nil {
		return instance{}, err
	}
	get := func(ctx context.Context, key string) (*catalog.Item, error) {
		item, _, err := c.Get(ctx, key)
		return item, err
	}
	return instance{get, c.Invalidate, func() { closeStrategy(c) }}, nil
}}

var tags = []string{"tenant:1"}

// openStrategy configures a strategy as the service does, with no tuning, and with a tag on every value.
func openStrategy(s setup, strategy cache.Strategy) (*storage.ItemCache, error) {
	config := caches.Config(s.backends, strategy, s.settings, s.scope)
	config.Name, config.Source = s.name, s.source
	config.Tags = func(string, *catalog.Item) []string { return tags }
	config.Changes = nil // The peers follow no database either.
	return cache.New(strategy, config)
}

func closeStrategy(c *storage.ItemCache) {
	_ = c.Close(context.Background()) // only write-behind has something to lose
}
