package catalog

import (
	"cmp"
	"context"
	"fmt"

	"github.com/stampede/stampede/storage/cache"
)

const (
	// saveSQL starts a scope's first row for an id from the catalogue's own.
	saveSQL = `INSERT INTO stampede.items (id, scope, version, name, price_cents, has_parts)
		SELECT wanted.id, $2, coalesce(shared.version, 0) + 1,
			coalesce(nullif($3, ''), nullif(shared.name, ''), $5), $4, coalesce(shared.has_parts, FALSE)
		FROM (SELECT CAST($1 AS BIGINT) AS id) wanted
		LEFT JOIN stampede.items shared ON shared.id = wanted.id AND shared.scope = '' WHERE TRUE
		ON CONFLICT (id, scope) DO UPDATE SET version = items.version + 1, price_cents = $4, deleted = FALSE,
			name = coalesce(nullif($3, ''), nullif(items.name, ''), $5)
		RETURNING id, version, name, price_cents, has_parts`

	deleteSQL = `INSERT INTO stampede.items (id, scope, version, name, price_cents, deleted)
		SELECT id, $2, max(version) + 1, '', 0, TRUE FROM stampede.items
		WHERE id = $1 AND (scope = '' OR scope = $2) GROUP BY id
		ON CONFLICT (id, scope) DO UPDATE SET version = items.version + 1, name = '', has_parts = FALSE, deleted = TRUE`

	// saveAcceptedSQL ignores a flush that comes twice or late.
	saveAcceptedSQL = `INSERT INTO stampede.items (id, scope, version, name, price_cents, has_parts, deleted, accepted_us)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (id, scope) DO UPDATE SET name = $4, price_cents = $5, has_parts = $6, deleted = $7, accepted_us = $8,
			version = CASE WHEN $3 > items.version THEN $3 ELSE items.version + 1 END
		WHERE items.accepted_us < $8`
)

// save creates or updates an item from change's price and, if set, its name.
func (s Scope) save(ctx context.Context, key string, change *Item) (*Item, error) {
	id, err := parseKey(key)
	if err != nil {
		return nil, err
	}
	var row itemRow
	if err := s.catalog.db.GetContext(ctx, &row, s.catalog.sql(saveSQL), id, s.name, change.Name, change.PriceCents, defaultName(id)); err != nil {
		return nil, err
	}
	item, err := s.catalog.assemble(ctx, &row, s.catalog.db)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", cache.ErrUnconfirmed, err)
	}
	return item, nil
}

func (s Scope) delete(ctx context.Context, key string) error {
	id, err := parseKey(key)
	if err != nil {
		return err
	}
	_, err = s.catalog.db.ExecContext(ctx, s.catalog.sql(deleteSQL), id, s.name)
	return err
}

// merge does in memory what saveSQL does in the database.
func merge(current *Item, exists bool, change *Item) *Item {
	next := Item{ID: change.ID, Name: defaultName(change.ID)}
	if exists {
		next = *current
	}
	next.Version++
	next.PriceCents, next.Name = change.PriceCents, cmp.Or(change.Name, next.Name)
	return &next
}

func (s Scope) saveBatch(ctx context.Context, writes []cache.Write[*Item]) error {
	tx, err := s.catalog.db.BeginTxx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // a no-op after the commit
	for _, write := range writes {
		id, err := parseKey(write.Key)
		if err != nil {
			return err
		}
		item := cmp.Or(write.Value, &Item{})
		_, err = tx.ExecContext(ctx, s.catalog.sql(saveAcceptedSQL), id, s.name, item.Version, item.Name, item.PriceCents,
			len(item.Variants) > 0, write.Deleted, write.Accepted.UnixMicro())
		if err != nil {
			return err
		}
	}
	return tx.Commit()
}
