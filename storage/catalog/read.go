package catalog

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jmoiron/sqlx"

	"github.com/stampede/stampede/storage/cache"
)

const (
	itemSQL = `SELECT id, version, name, price_cents, has_parts, deleted FROM stampede.items
		WHERE id = $1 AND (scope = '' OR scope = $2) ORDER BY length(scope) DESC LIMIT 1`
	variantsSQL = `SELECT sku, colour, size, stock FROM stampede.variants WHERE item_id = $1 ORDER BY n`
	reviewsSQL  = `SELECT stars, title, body FROM stampede.reviews WHERE item_id = $1 ORDER BY n`
	taggedSQL   = `SELECT kind, label, text, number FROM (
			SELECT n, kind, label, text, number FROM stampede.attributes WHERE item_id = $1
			UNION ALL SELECT n, kind, '', '', number FROM stampede.discounts WHERE item_id = $1
		) parts ORDER BY n`
)

type itemRow struct {
	Item
	HasParts bool `db:"has_parts"`
	Deleted  bool `db:"deleted"`
}

// load reads one consistent snapshot. For a small item one statement is that.
func (s Scope) load(ctx context.Context, key string) (*Item, error) {
	id, err := parseKey(key)
	if err != nil {
		return nil, err
	}
	var from sqlx.QueryerContext = s.catalog.db
	if id >= FirstLargeID && id < FirstLargeID+LargeItems {
		tx, err := s.catalog.db.BeginTxx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
		if err != nil {
			return nil, err
		}
		defer tx.Rollback() //nolint:errcheck // it wrote nothing
		from = tx
	}
	var row itemRow
	err = sqlx.GetContext(ctx, from, &row, s.catalog.sql(itemSQL), id, s.name)
	if errors.Is(err, sql.ErrNoRows) {
		if item := s.unwritten(id); item != nil {
			return item, nil
		}
	}
	if errors.Is(err, sql.ErrNoRows) || row.Deleted {
		return nil, cache.ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	return s.catalog.assemble(ctx, &row, from)
}

func (c *Catalog) assemble(ctx context.Context, row *itemRow, from sqlx.QueryerContext) (*Item, error) {
	item := &row.Item
	if !row.HasParts {
		return item, nil
	}
	if err := sqlx.SelectContext(ctx, from, &item.Variants, c.sql(variantsSQL), item.ID); err != nil {
		return nil, err
	}
	if err := sqlx.SelectContext(ctx, from, &item.Reviews, c.sql(reviewsSQL), item.ID); err != nil {
		return nil, err
	}
	var parts []tagged
	if err := sqlx.SelectContext(ctx, from, &parts, c.sql(taggedSQL), item.ID); err != nil {
		return nil, err
	}
	return item, item.addTagged(parts)
}
