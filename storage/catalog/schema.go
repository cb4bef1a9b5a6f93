package catalog

import (
	"context"
	"crypto/rand"
	"embed"
	"fmt"
	"strings"
)

// migrations/N.sql takes the schema from version N-1 to N. A released one never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

const schemaVersion = 1

// seedLock is an arbitrary number that names the Postgres advisory lock.
const seedLock = 0x5741_4d50

// migrate brings the schema up to date in one transaction, under a lock, so
// that instances may start at once. SQLite's transaction is itself the lock.
func (c *Catalog) migrate(ctx context.Context) error {
	tx, err := c.db.BeginTxx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // a no-op after the commit

	setUp := `CREATE TABLE IF NOT EXISTS stampede.catalogue (id TEXT NOT NULL, schema_version INTEGER NOT NULL);
		INSERT INTO stampede.catalogue SELECT '` + strings.ToLower(rand.Text()[:8]) + `', 0
		WHERE NOT EXISTS (SELECT 1 FROM stampede.catalogue)`
	if c.isPostgres() {
		setUp = fmt.Sprintf("SELECT pg_advisory_xact_lock(%d); CREATE SCHEMA IF NOT EXISTS stampede; %s", seedLock, setUp)
	}
	if _, err := tx.ExecContext(ctx, c.sql(setUp)); err != nil {
		return err
	}
	var version int
	if err := tx.QueryRowContext(ctx, c.sql(`SELECT id, schema_version FROM stampede.catalogue`)).Scan(&c.ID, &version); err != nil {
		return err
	}
	if version > schemaVersion {
		return fmt.Errorf("it has schema version %d and this build knows only %d: use a newer stampede", version, schemaVersion)
	}
	for version++; version <= schemaVersion; version++ {
		script, err := migrations.ReadFile(fmt.Sprintf("migrations/%d.sql", version))
		if err != nil {
			return err
		}
		step := fmt.Sprintf("%s\nUPDATE stampede.catalogue SET schema_version = %d", script, version)
		if _, err := tx.ExecContext(ctx, c.sql(step)); err != nil {
			return fmt.Errorf("migration %d: %w", version, err)
		}
	}
	return tx.Commit()
}

func (c *Catalog) isPostgres() bool { return c.db.DriverName() == "postgres" }

// sql adapts a query to SQLite, where a file has the one schema "main".
func (c *Catalog) sql(query string) string {
	if c.isPostgres() {
		return query
	}
	return strings.ReplaceAll(query, "stampede.", "main.")
}
