package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/stampede/stampede/storage/cache"
)

const (
	storedSQL = `SELECT id, scope, version, name, price_cents, has_parts, deleted, accepted_us FROM stampede.items
		WHERE id = $1 AND (scope = '' OR scope = $2) ORDER BY length(scope) DESC LIMIT 1`
	editsSQL = `SELECT coalesce(max(at_us) FILTER (WHERE field = 'price_cents'), 0) AS price,
			coalesce(max(at_us) FILTER (WHERE field = 'name'), 0) AS name,
			coalesce(max(at_us) FILTER (WHERE field = 'deleted'), 0) AS deleted
		FROM stampede.edits WHERE id = $1 AND scope = $2`
	// If somebody else inserts the row first, this fails, and the flush is tried again.
	insertFlushedSQL = `INSERT INTO stampede.items (id, scope, version, name, price_cents, has_parts, deleted, accepted_us)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`
	updateFlushedSQL = `UPDATE stampede.items SET version = $3, name = $4, price_cents = $5, has_parts = $6, deleted = $7, accepted_us = $8
		WHERE id = $1 AND scope = $2`
)

type storedRow struct {
	itemRow
	Scope    string `db:"scope"`
	Accepted int64  `db:"accepted_us"`
}

// edits holds when each field was last set by anything but a flush: see migrations/3.sql.
type edits struct{ Price, Name, Deleted int64 }

// saveBatch commits write-behind's writes as if each had been made when it was accepted.
func (s Scope) saveBatch(ctx context.Context, writes []cache.Write[*Item]) error {
	if err := s.catalog.compareClocks(ctx); err != nil {
		return err
	}
	tx, err := s.catalog.db.BeginTxx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // a no-op after the commit

	// Two flushes that lock their rows in one order cannot deadlock.
	byKey := func(a, b cache.Write[*Item]) int { return cmp.Compare(a.Key, b.Key) }
	for _, write := range slices.SortedFunc(slices.Values(writes), byKey) {
		if err := s.flush(ctx, tx, write); err != nil {
			return markRefusal(err)
		}
	}
	return tx.Commit()
}

func (s Scope) flush(ctx context.Context, tx *sqlx.Tx, write cache.Write[*Item]) error {
	id, err := parseKey(write.Key)
	if err != nil {
		return fmt.Errorf("%w: %w", cache.ErrRefused, err)
	}
	query := storedSQL
	if s.catalog.isPostgres() { // SQLite's transaction is itself the lock.
		query += ` FOR UPDATE`
	}
	row := storedRow{itemRow: itemRow{Item: Item{Name: defaultName(id)}, Deleted: true}}
	if item := s.unwritten(id); item != nil {
		row.itemRow = itemRow{Item: *item}
	}
	err = tx.GetContext(ctx, &row, s.catalog.sql(query), id, s.name)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	found, statement := err == nil, insertFlushedSQL
	if found && row.Scope == s.name {
		if statement = updateFlushedSQL; row.Accepted >= write.Accepted.UnixMicro() {
			return nil // This flush comes twice, or late.
		}
	}
	var edited edits
	if err := tx.GetContext(ctx, &edited, s.catalog.sql(editsSQL), id, s.name); err != nil {
		return err
	}
	if row.apply(id, write, edited); row.Version == 0 || (!found && row.Deleted && edited.Deleted > 0) {
		return nil // The item never was, or SQL has since removed its row.
	}
	_, err = tx.ExecContext(ctx, s.catalog.sql(statement), id, s.name, row.Version, row.Name, row.PriceCents, row.HasParts, row.Deleted, write.Accepted.UnixMicro())
	return err
}

// apply changes the fields that write set and that nobody has set since.
func (row *itemRow) apply(id int64, write cache.Write[*Item], edited edits) {
	item := cmp.Or(write.Value, &Item{Name: defaultName(id)})
	change := item.queued
	if change.Written == 0 { // An earlier release queued it, and wrote every field.
		accepted := write.Accepted.UnixMicro()
		change = queuedChange{Written: accepted, Named: accepted, Emptied: len(item.Variants) == 0}
	}
	before := *row
	if change.Written > edited.Deleted {
		row.Deleted = write.Deleted
	}
	if change.Written > edited.Price && !write.Deleted {
		row.PriceCents = item.PriceCents
	}
	if change.Named > edited.Name {
		row.Name = item.Name
	}
	row.HasParts = row.HasParts && !change.Emptied
	if row.Deleted != before.Deleted || row.PriceCents != before.PriceCents || row.Name != before.Name || row.HasParts != before.HasParts {
		row.Version++
	}
	row.Version = max(row.Version, item.Version) // A client has been told of that version.
}

// markRefusal marks the errors that lie in the write itself: a value that the
// column cannot hold, or that a CHECK constraint forbids.
func markRefusal(err error) error {
	const dataException, checkViolation = "22", "23514"
	if e, ok := errors.AsType[*pq.Error](err); ok && (e.Code.Class() == dataException || e.Code == checkViolation) {
		return fmt.Errorf("%w: %w", cache.ErrRefused, err)
	}
	return err
}
