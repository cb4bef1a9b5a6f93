package catalog

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/jmoiron/sqlx"
)

// Catalog is the seeded catalogue in one database. It prepares no statements,
// because PgBouncer in transaction mode would lose them.
type Catalog struct {
	// ID is made up when the catalogue is seeded. As part of every Redis key it
	// keeps apart catalogues that share a Redis.
	ID string

	db *sqlx.DB
	// skew is how many microseconds the database's clock is ahead of this process's.
	skew atomic.Int64
}

// Open creates or upgrades the schema, and seeds it once. Closing db closes the catalogue.
func Open(ctx context.Context, db *sqlx.DB) (*Catalog, error) {
	c := &Catalog{db: db}
	id, err := untilDone(ctx, c.migrate)
	if err == nil {
		err = c.compareClocks(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("set up the catalogue: %w", err)
	}
	c.ID = id
	return c, nil
}

// Ping reports whether the catalogue can be read.
func (c *Catalog) Ping(ctx context.Context) error {
	_, err := c.column(ctx, `SELECT id FROM stampede.catalogue`)
	return err
}

// Keys lists the key of every item that exists in any scope.
func (c *Catalog) Keys(ctx context.Context) ([]string, error) {
	return c.column(ctx, `SELECT DISTINCT id FROM stampede.items WHERE NOT deleted`)
}

// PostgresVersion is the server's version, such as "17.2".
func (c *Catalog) PostgresVersion(ctx context.Context) (string, error) {
	return untilDone(ctx, func(ctx context.Context) (version string, err error) {
		err = c.db.GetContext(ctx, &version, `SELECT split_part(current_setting('server_version'), ' ', 1)`)
		return version, err
	})
}

// column returns the one column of a query's rows.
func (c *Catalog) column(ctx context.Context, query string, args ...any) ([]string, error) {
	return untilDone(ctx, func(ctx context.Context) (values []string, err error) {
		err = c.db.SelectContext(ctx, &values, c.sql(query), args...)
		return values, err
	})
}

// untilDone stops waiting for work when ctx ends, which lib/pq does not while
// Postgres is frozen. Writes go without it: a cache has to know when a late
// one has ended, to invalidate after it.
func untilDone[T any](ctx context.Context, work func(context.Context) (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := work(ctx)
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		var none T
		return none, fmt.Errorf("the database did not answer: %w", ctx.Err())
	}
}
