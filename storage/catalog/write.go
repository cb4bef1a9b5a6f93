package catalog

import (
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
		ON CONFLICT (id, scope) DO UPDATE SET version = items.version + 1, price_cents = $4, deleted = FALSE`
	// renameSQL is left out if no name is given, or the name would count as edited: see flush.go.
	renameSQL    = `, name = $3`
	returningSQL = ` RETURNING id, version, name, price_cents, has_parts`

	deleteSQL = `INSERT INTO stampede.items (id, scope, version, name, price_cents, deleted)
		SELECT id, $2, max(version) + 1, $3, 0, TRUE FROM stampede.items
		WHERE id = $1 AND (scope = '' OR scope = $2) GROUP BY id
		ON CONFLICT (id, scope) DO UPDATE SET version = items.version + 1, name = $3, has_parts = FALSE, deleted = TRUE`
)

// save creates or updates an item from change's price and, if set, its name.
func (s Scope) save(ctx context.Context, key string, change *Item) (*Item, error) {
	id, err := parseKey(key)
	if err != nil {
		return nil, err
	}
	query := saveSQL
	if change.Name != "" {
		query += renameSQL
	}
	var row itemRow
	if err := s.catalog.db.GetContext(ctx, &row, s.catalog.sql(query+returningSQL), id, s.name, change.Name, change.PriceCents, defaultName(id)); err != nil {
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
	_, err = s.catalog.db.ExecContext(ctx, s.catalog.sql(deleteSQL), id, s.name, defaultName(id))
	return err
}
