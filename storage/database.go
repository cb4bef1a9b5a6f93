package storage

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
	_ "modernc.org/sqlite" // the embedded database

	"github.com/stampede/stampede/internal/folder"
	"github.com/stampede/stampede/storage/catalog"
)

const (
	// poolSize leaves room for several instances on a stock Postgres, which
	// allows 100 connections.
	poolSize       = 12
	connectTimeout = 5 * time.Second
)

func (b *Backends) openDatabase(ctx context.Context) error {
	open, what := b.openPostgres, "--postgres"
	if b.Addresses.Postgres == "" {
		open, what = b.openSQLite, "embedded database"
	}
	db, err := open()
	if err == nil {
		db.SetMaxOpenConns(poolSize)
		db.SetMaxIdleConns(poolSize)
		b.Catalog, err = catalog.Open(ctx, db)
	}
	if err == nil && b.Addresses.Postgres != "" {
		var version string
		version, err = b.Catalog.PostgresVersion(ctx)
		b.Environment.Database = "Postgres " + version
	}
	if errors.Is(err, pq.ErrSSLNotSupported) {
		err = errors.New("the server has no TLS: add ?sslmode=disable to the URL")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

func (b *Backends) openPostgres() (*sqlx.DB, error) {
	address := strings.TrimSpace(b.Addresses.Postgres)
	// The parsers' own errors repeat the URL, and a bad one may spill its password into other parts.
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "postgres" && u.Scheme != "postgresql") || (u.User == nil && strings.Contains(u.Path+u.Fragment, "@")) {
		return nil, errors.New("not a Postgres URL: write postgres://user:password@host:port/database, and percent-encode the password")
	}
	config, err := pq.NewConfig(address)
	if err != nil {
		return nil, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	// This sends a query with its parameters. In two trips, PgBouncer could
	// deal them to different connections.
	config.BinaryParameters = true
	connector, err := pq.NewConnectorConfig(config)
	if err != nil {
		return nil, err
	}
	db := sqlx.NewDb(sql.OpenDB(connector), "postgres")
	b.closers = append(b.closers, db.Close)
	return db, nil
}

func (b *Backends) openSQLite() (*sqlx.DB, error) {
	if b.Addresses.EmbeddedDatabase == "" {
		dir, remove, err := folder.Scratch()
		if err != nil {
			return nil, err
		}
		b.Addresses.EmbeddedDatabase = filepath.Join(dir, "catalogue.db")
		b.closers = append(b.closers, remove)
	}
	file := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(b.Addresses.EmbeddedDatabase),
		RawQuery: "_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)&_pragma=synchronous(OFF)&_txlock=immediate"}
	db, err := sqlx.Open("sqlite", file.String())
	if err != nil {
		return nil, err
	}
	b.closers = append(b.closers, db.Close)
	b.Environment.Database = Embedded
	return db, nil
}
