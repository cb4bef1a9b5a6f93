package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/jmoiron/sqlx"
)

// Catalog is the seeded catalogue in one database.
type Catalog struct {
	// ID is made up when the catalogue is seeded. As part of every Redis key it
	// keeps apart catalogues that share a Redis.
	ID string

	db                                 *sqlx.DB
	item, variants, reviews, tagged    *sqlx.Stmt
	saveItem, deleteItem, saveAccepted *sqlx.Stmt
}

// Open creates or upgrades the schema, seeds it once, and prepares the queries.
// Closing db closes the catalogue.
func Open(ctx context.Context, db *sqlx.DB) (*Catalog, error) {
	c := &Catalog{db: db}
	if err := c.migrate(ctx); err != nil {
		return nil, fmt.Errorf("set up the catalogue: %w", err)
	}
	var failures error
	prepare := func(query string) *sqlx.Stmt {
		statement, err := db.PreparexContext(ctx, c.sql(query))
		failures = errors.Join(failures, err)
		return statement
	}
	c.item, c.variants, c.reviews, c.tagged = prepare(itemSQL), prepare(variantsSQL), prepare(reviewsSQL), prepare(taggedSQL)
	c.saveItem, c.deleteItem, c.saveAccepted = prepare(saveSQL), prepare(deleteSQL), prepare(saveAcceptedSQL)
	return c, failures
}

// Ping reports whether the catalogue can be read.
func (c *Catalog) Ping(ctx context.Context) error {
	var id string
	return c.db.GetContext(ctx, &id, c.sql(`SELECT id FROM stampede.catalogue`))
}

// Keys lists the key of every item that exists in any scope.
func (c *Catalog) Keys(ctx context.Context) (keys []string, err error) {
	err = c.db.SelectContext(ctx, &keys, c.sql(`SELECT DISTINCT id FROM stampede.items WHERE NOT deleted`))
	return keys, err
}
