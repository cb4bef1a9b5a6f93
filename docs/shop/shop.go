package main

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/storage/cache"
)

// Product is what the shop sells.
type Product struct {
	Tenant     string `json:"tenant"`
	SKU        string `json:"sku"`
	Category   string `json:"category"`
	PriceCents int64  `json:"price_cents"`
}

// Database is what the shop needs of its origin. Its reads take cache keys.
type Database interface {
	Migrate(ctx context.Context) error
	Products(ctx context.Context, keys []string) (map[string]Product, error)
	// Cheapest returns the keys of a category's first page.
	Cheapest(ctx context.Context, categoryKey string) ([]string, error)
	// SetPrices changes the prices of products in one transaction.
	SetPrices(ctx context.Context, centsByKey map[string]int64) error
	Import(ctx context.Context, products []Product) error
	DropTenant(ctx context.Context, tenant string) error
}

// Shop has two caches in front of one database.
type Shop struct {
	db       Database
	products *cache.Cache[Product]
	listings *cache.Cache[[]string] // by category: the keys of its first page
}

// maxLoads is how many queries one replica may have open for both its caches.
const maxLoads = 8

// Open starts one replica's caches.
func Open(ctx context.Context, db Database, client redis.UniversalClient) (_ *Shop, err error) {
	if err := db.Migrate(ctx); err != nil {
		return nil, err
	}
	s, limit := &Shop{db: db}, cache.AddOns{SharedLimit: cache.NewLimit(maxLoads, 2*time.Second)}
	s.products, err = cache.New(cache.Coherent, cache.Config[Product]{
		Name: "products", TTL: time.Hour, Redis: client, AddOns: limit,
		Source: cache.Source[Product]{Load: s.loadProduct, LoadMany: db.Products},
		Tags:   func(key string, _ Product) []string { return []string{tenantOf(key)} },
	})
	if err != nil {
		return nil, err
	}
	s.listings, err = cache.New(cache.Coherent, cache.Config[[]string]{
		Name: "listings", TTL: time.Hour, Redis: client, AddOns: limit,
		Source: cache.Source[[]string]{Load: db.Cheapest},
		Tags:   func(key string, _ []string) []string { return []string{tenantOf(key)} },
	})
	if err != nil {
		return nil, errors.Join(err, s.products.Close(ctx))
	}
	if err := errors.Join(s.products.Check(ctx), s.listings.Check(ctx)); err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	return s, nil
}

// Close hands back the read leases, so that no other replica's write waits for this one.
func (s *Shop) Close(ctx context.Context) error {
	return errors.Join(s.products.Close(ctx), s.listings.Close(ctx))
}

func (s *Shop) loadProduct(ctx context.Context, key string) (Product, error) {
	products, err := s.db.Products(ctx, []string{key})
	product, found := products[key]
	if err == nil && !found {
		err = cache.ErrNotFound
	}
	return product, err
}

// Listing returns the cheapest products of a category.
func (s *Shop) Listing(ctx context.Context, tenant, category string) ([]Product, error) {
	keys, _, err := s.listings.Get(ctx, keyOf(tenant, category))
	if err != nil {
		return nil, err
	}
	byKey, err := s.products.GetMany(ctx, keys)
	page := make([]Product, 0, len(byKey))
	for _, key := range keys {
		if product, found := byKey[key]; found {
			page = append(page, product)
		}
	}
	return page, err
}

// Reprice changes several prices at once. The listings that they are in change too.
func (s *Shop) Reprice(ctx context.Context, centsByKey map[string]int64) error {
	keys := slices.Collect(maps.Keys(centsByKey))
	products, err := s.products.GetMany(ctx, keys)
	if err != nil {
		return err
	}
	var listings []string
	for _, product := range products {
		listings = append(listings, keyOf(product.Tenant, product.Category))
	}
	return s.products.Update(ctx, keys, func(ctx context.Context) error {
		return s.listings.Update(ctx, listings, func(ctx context.Context) error {
			return s.db.SetPrices(ctx, centsByKey)
		})
	})
}

// Import creates or replaces any number of one tenant's products.
func (s *Shop) Import(ctx context.Context, tenant string, products []Product) error {
	keys := make([]string, len(products))
	for i := range products {
		products[i].Tenant = tenant
		keys[i] = keyOf(tenant, products[i].SKU)
	}
	// An import that reports an error may have committed all the same.
	err := s.db.Import(ctx, products)
	return errors.Join(err, s.products.InvalidateMany(ctx, keys), s.listings.InvalidateTag(ctx, tenant))
}

// DropTenant removes everything that a tenant has.
func (s *Shop) DropTenant(ctx context.Context, tenant string) error {
	err := s.db.DropTenant(ctx, tenant)
	return errors.Join(err, s.products.InvalidateTag(ctx, tenant), s.listings.InvalidateTag(ctx, tenant))
}
