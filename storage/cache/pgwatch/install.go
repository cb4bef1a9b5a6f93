package pgwatch

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"strings"
	"text/template"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

var scripts = template.Must(template.ParseFS(sqlFiles, "sql/*.sql"))

// Install gives the tables their triggers, and each table's schema a log. The
// role must own the tables and be able to create in their schemas.
//
// It is safe to repeat, also from several instances at once, and changes
// nothing where all is in place. Otherwise it needs a moment in which no
// transaction is writing to the tables, and tries for about a minute to find one.
func Install(ctx context.Context, db *sql.DB, tables ...Table) error {
	return apply(ctx, db, InstallSQL, tables)
}

// Uninstall removes what Install made for these tables and expressions, and the
// log too once its schema has no others. It is safe to repeat.
func Uninstall(ctx context.Context, db *sql.DB, tables ...Table) error {
	return apply(ctx, db, UninstallSQL, tables)
}

// InstallSQL returns the one statement that Install runs, for a migration tool.
func InstallSQL(tables ...Table) (string, error) { return script(tables, true) }

// UninstallSQL returns the one statement that Uninstall runs.
func UninstallSQL(tables ...Table) (string, error) { return script(tables, false) }

func script(tables []Table, install bool) (string, error) {
	watches, err := watchesOf(tables)
	if err != nil {
		return "", err
	}
	rows := make([]string, len(watches))
	for i, w := range watches {
		rows[i] = fmt.Sprintf("(%s, %s, '%s', %s)", literal(w.table), w.regclass(), w.id(), literal(w.expression))
	}
	var text strings.Builder
	err = scripts.ExecuteTemplate(&text, "migrate.sql", struct {
		Watches string
		Install bool
	}{strings.Join(rows, ",\n\t\t\t\t"), install})
	return text.String(), err
}

func apply(ctx context.Context, db *sql.DB, write func(...Table) (string, error), tables []Table) error {
	statement, err := write(tables...)
	if err != nil {
		return err
	}
	// At a stricter level, the script would not see what it had waited for.
	err = readCommitted(ctx, db, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, statement)
		return err
	})
	if err != nil && ctx.Err() != nil {
		err = ctx.Err() // drivers report the cancelled query instead
	}
	if err != nil {
		return fmt.Errorf("pgwatch: %w", err)
	}
	return nil
}
