package pgwatch

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stampede/stampede/storage/cache"
)

// The queries here carry their values as literals. With parameters, lib/pq
// takes two round trips, which PgBouncer may send to different connections.

// querier is a connection or a transaction.
type querier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// layout is what a feed has to ask the server before it can read.
type layout struct {
	logs          []*schemaLog
	readCommitted bool // whether that is the default isolation level
}

// schemaLog is one schema's log, and the watches that are followed in it.
type schemaLog struct {
	schema  string // quoted
	watches []watch
	idle    atomic.Pointer[idleRead] // nil unless the last read found nothing new
}

// idleRead is a read whose answer holds for as long as the server's pulse stays the same.
type idleRead struct {
	follower cache.Follower
	pulse    string
}

func locate(ctx context.Context, conn *sql.Conn, watches []watch) (*layout, error) {
	var found layout
	for _, w := range watches {
		var schema sql.NullString
		var installed bool
		err := conn.QueryRowContext(ctx, `SELECT relnamespace::regnamespace::text,
				EXISTS (SELECT FROM pg_proc WHERE proname = 'pgwatch_read_log' AND pronamespace = relnamespace),
				current_setting('transaction_isolation') = 'read committed'
			FROM (SELECT) one LEFT JOIN pg_class ON oid = `+w.regclass()).Scan(&schema, &installed, &found.readCommitted)
		switch {
		case err != nil:
			return nil, err
		case !schema.Valid:
			return nil, fmt.Errorf("there is no table %q", w.table)
		case !installed:
			return nil, fmt.Errorf("table %q has no triggers: run Install", w.table)
		}
		i := slices.IndexFunc(found.logs, func(l *schemaLog) bool { return l.schema == schema.String })
		if i < 0 {
			i, found.logs = len(found.logs), append(found.logs, &schemaLog{schema: schema.String})
		}
		found.logs[i].watches = append(found.logs[i].watches, w)
	}
	return &found, nil
}

// read adds what was committed after the follower's position to changes, and returns the new one.
func (l *schemaLog) read(ctx context.Context, db querier, follower cache.Follower, changes *cache.Changes) (position string, err error) {
	var pulse string
	if idle := l.idle.Swap(nil); idle != nil && idle.follower == follower {
		if err := db.QueryRowContext(ctx, "SELECT "+l.schema+".pgwatch_pulse()").Scan(&pulse); err != nil {
			return "", err
		}
		if pulse == idle.pulse {
			l.idle.Store(idle)
			return follower.Position, nil
		}
	}

	tables, ids := make([]string, len(l.watches)), make([]string, len(l.watches))
	for i, w := range l.watches {
		tables[i], ids[i] = w.regclass(), w.id()
	}
	var logged []byte
	err = db.QueryRowContext(ctx, fmt.Sprintf("SELECT * FROM %s.pgwatch_read_log(%s, '%d microseconds', %s, %s, ARRAY[%s], '{%s}')",
		l.schema, literal(follower.Name), follower.MaxLag.Microseconds(), literal(follower.Position), literal(follower.Heard),
		strings.Join(tables, ", "), strings.Join(ids, ","))).Scan(&position, &pulse, &logged)
	if err != nil {
		return "", err
	}
	if position == follower.Position {
		l.idle.Store(&idleRead{follower, pulse})
	}
	if logged == nil {
		changes.Everything = true
		return position, nil
	}
	return position, l.decode(logged, changes)
}

// decode adds the values of each watch's lists to changes.
func (l *schemaLog) decode(logged []byte, changes *cache.Changes) error {
	var listsByWatch [][][]*string
	if err := json.Unmarshal(logged, &listsByWatch); err != nil {
		return err
	}
	for i, lists := range listsByWatch {
		values := &changes.Keys
		if l.watches[i].isTag {
			values = &changes.Tags
		}
		for _, value := range slices.Concat(lists...) {
			if value != nil {
				*values = append(*values, *value)
			}
		}
	}
	return nil
}

// beginner is a pool or a connection.
type beginner interface {
	BeginTx(ctx context.Context, options *sql.TxOptions) (*sql.Tx, error)
}

func readCommitted(ctx context.Context, db beginner, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // a no-op after the commit
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}
