package pgwatch

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stampede/stampede/storage/cache"
)

// Follow returns the feed of commits to tables, for [cache.Config.Changes]. The
// tables must be as they were given to [Install], and db must lead to the primary.
//
// While feeds are being read they keep one of db's connections between them, so
// that a pool full of slow loads does not hold them up.
func Follow(db *sql.DB, tables ...Table) cache.Feed {
	watches, err := watchesOf(tables)
	return &feed{db: db, watches: watches, invalid: err}
}

type feed struct {
	db      *sql.DB
	watches []watch
	invalid error
	layout  atomic.Pointer[layout] // nil before the first Read and after an error
}

// Read implements [cache.Feed].
func (f *feed) Read(ctx context.Context, follower cache.Follower) (cache.Changes, error) {
	if f.invalid != nil {
		return cache.Changes{}, f.invalid
	}
	changes, err := onPinned(ctx, f.db, func(ctx context.Context, conn *sql.Conn) (cache.Changes, error) {
		changes, err := f.read(ctx, conn, follower)
		if err != nil {
			f.layout.Store(nil)
		}
		return changes, err
	})
	if err != nil {
		return cache.Changes{}, fmt.Errorf("pgwatch: %w", err)
	}
	return changes, nil
}

func (f *feed) read(ctx context.Context, conn *sql.Conn, follower cache.Follower) (changes cache.Changes, err error) {
	known := f.layout.Load()
	if known == nil {
		if known, err = locate(ctx, conn, f.watches); err != nil {
			return changes, err
		}
		f.layout.Store(known)
	}
	if known.readCommitted {
		return readLogs(ctx, conn, known.logs, follower)
	}
	// A serializable reader of the log could make its writers fail.
	err = readCommitted(ctx, conn, func(tx *sql.Tx) error {
		changes, err = readLogs(ctx, tx, known.logs, follower)
		return err
	})
	return changes, err
}

// readLogs reads each schema's log. The feed's position is theirs, in a row.
func readLogs(ctx context.Context, db querier, logs []*schemaLog, follower cache.Follower) (changes cache.Changes, err error) {
	positions, heard := split(follower.Position, len(logs)), split(follower.Heard, len(logs))
	for i, log := range logs {
		follower.Position, follower.Heard = positions[i], heard[i]
		if positions[i], err = log.read(ctx, db, follower, &changes); err != nil {
			return cache.Changes{}, err
		}
	}
	if changes.Everything {
		changes.Keys, changes.Tags = nil, nil
	}
	changes.Keys, changes.Tags = distinct(changes.Keys), distinct(changes.Tags)
	changes.Position = strings.Join(positions, " ")
	return changes, nil
}

func distinct(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}

// split returns each log's position, or empty ones if this feed cannot have made the text.
func split(position string, logs int) []string {
	parts := strings.Split(position, " ")
	if len(parts) != logs || strings.Trim(position, "0123456789abcdef/:, ") != "" {
		return make([]string, logs)
	}
	return parts
}
