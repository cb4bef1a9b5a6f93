package catalog

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/stampede/stampede/storage/cache"
)

// Scope is a view of the catalogue. The empty one is the catalogue itself; any
// other reads through to it and keeps its own writes to itself.
type Scope struct {
	catalog *Catalog
	name    string
}

// Shared is the catalogue itself.
func (c *Catalog) Shared() Scope { return Scope{catalog: c} }

// Private returns the scope of a name that NewScopeName made.
func (c *Catalog) Private(name string) Scope { return Scope{catalog: c, name: name} }

// Scopes lists the private scopes that have rows.
func (c *Catalog) Scopes(ctx context.Context) ([]string, error) {
	return c.column(ctx, `SELECT scope FROM stampede.items WHERE scope <> '' UNION SELECT scope FROM stampede.edits WHERE scope <> ''`)
}

// Drop removes a private scope's rows. It takes a few at a time: one large
// delete would clear every cache that follows the catalogue.
func (s Scope) Drop(ctx context.Context) error {
	if _, err := s.catalog.column(ctx, `DELETE FROM stampede.edits WHERE scope <> '' AND scope = $1 RETURNING id`, s.name); err != nil {
		return err
	}
	for {
		dropped, err := s.catalog.column(ctx, `DELETE FROM stampede.items WHERE (id, scope) IN (
			SELECT id, scope FROM stampede.items WHERE scope <> '' AND scope = $1 LIMIT 2000) RETURNING id`, s.name)
		if err != nil || len(dropped) == 0 {
			return err
		}
	}
}

// Source is the scope as a cache's origin. Each load gives its connection back
// and is then padded to loadTime, like a slow computation over a quick read.
func (s Scope) Source(loadTime time.Duration) cache.Source[*Item] {
	return cache.Source[*Item]{
		Load: func(ctx context.Context, key string) (*Item, error) {
			done := time.Now().Add(loadTime)
			item, err := untilDone(ctx, func(ctx context.Context) (*Item, error) { return s.load(ctx, key) })
			if padding := time.Until(done); padding > 0 && (err == nil || errors.Is(err, cache.ErrNotFound)) {
				select {
				case <-time.After(padding):
				case <-ctx.Done():
					return nil, ctx.Err()
				}
			}
			return item, err
		},
		Save:      s.save,
		Delete:    s.delete,
		Merge:     s.merge,
		Tombstone: s.tombstone,
		SaveBatch: s.saveBatch,
	}
}

func parseKey(key string) (int64, error) {
	id, err := strconv.ParseInt(key, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not an item id", key)
	}
	return id, nil
}
