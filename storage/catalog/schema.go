package catalog

import (
	"context"
	"crypto/rand"
	"embed"
	"fmt"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/stampede/stampede/storage/cache/pgwatch"
)

// migrations/N.sql takes the schema from version N-1 to N, and is followed by
// N.postgres.sql or N.sqlite.sql where the two differ. A released one never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

const schemaVersion = 3

// seedLock is an arbitrary number that names the Postgres advisory lock.
const seedLock = 0x5741_4d50

// CREATE SCHEMA IF NOT EXISTS would need the right to create one even if it exists.
const createSchemaSQL = `DO $$ BEGIN
	IF to_regnamespace('stampede') IS NULL THEN CREATE SCHEMA stampede; END IF;
EXCEPTION WHEN insufficient_privilege THEN
	RAISE 'this role may not create a schema: have an administrator run CREATE SCHEMA stampede AUTHORIZATION %', quote_ident(current_user);
END $$`

// migrate brings the schema up to date in one transaction, under a lock, so
// that instances may start at once. SQLite's transaction is itself the lock.
// It returns the catalogue's id.
func (c *Catalog) migrate(ctx context.Context) (id string, err error) {
	tx, err := c.db.BeginTxx(ctx, nil)
	if err != nil {
		return "", err
	}
	defer tx.Rollback() //nolint:errcheck // a no-op after the commit

	setUp := `CREATE TABLE IF NOT EXISTS stampede.catalogue (id TEXT NOT NULL, schema_version INTEGER NOT NULL);
		INSERT INTO stampede.catalogue SELECT '` + strings.ToLower(rand.Text()[:8]) + `', 0
		WHERE NOT EXISTS (SELECT 1 FROM stampede.catalogue)`
	if c.isPostgres() {
		setUp = fmt.Sprintf("SELECT pg_advisory_xact_lock(%d); %s; %s", seedLock, createSchemaSQL, setUp)
	}
	if _, err := tx.ExecContext(ctx, c.sql(setUp)); err != nil {
		return "", err
	}
	var version int
	if err := tx.QueryRowContext(ctx, c.sql(`SELECT id, schema_version FROM stampede.catalogue`)).Scan(&id, &version); err != nil {
		return "", err
	}
	if version > schemaVersion {
		return "", fmt.Errorf("it has schema version %d and this build knows only %d: use a newer stampede", version, schemaVersion)
	}
	for version++; version <= schemaVersion; version++ {
		if err := c.migrateTo(ctx, tx, version); err != nil {
			return "", fmt.Errorf("migration %d: %w", version, err)
		}
	}
	if err := tx.Commit(); err != nil || !c.isPostgres() {
		return id, err
	}
	return id, pgwatch.Install(ctx, c.db.DB, followedTables...)
}

// triggersVersion adds SQLite's triggers. Those of Postgres come from pgwatch at
// every start, which also puts back any that were dropped.
const triggersVersion = 2

func (c *Catalog) migrateTo(ctx context.Context, tx *sqlx.Tx, version int) error {
	script, err := migrations.ReadFile(fmt.Sprintf("migrations/%d.sql", version))
	if err != nil {
		return err
	}
	if version == triggersVersion && c.isPostgres() {
		script = nil
	}
	own, _ := migrations.ReadFile(fmt.Sprintf("migrations/%d.%s.sql", version, c.db.DriverName())) // Most versions have none.
	_, err = tx.ExecContext(ctx, c.sql(fmt.Sprintf("%s\n%s\nUPDATE stampede.catalogue SET schema_version = %d", script, own, version)))
	return err
}

func (c *Catalog) isPostgres() bool { return c.db.DriverName() == "postgres" }

// sql adapts a query to SQLite, where a file has the one schema "main".
func (c *Catalog) sql(query string) string {
	if c.isPostgres() {
		return query
	}
	return strings.ReplaceAll(query, "stampede.", "main.")
}
