package pgwatch_test

import (
	"database/sql"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/cache/pgwatch"
)

const (
	productsSQL = `CREATE TABLE products (id bigint PRIMARY KEY, price bigint NOT NULL DEFAULT 0);
		INSERT INTO products SELECT generate_series(1, 10)`
	partitionedSQL = `CREATE TABLE products (id bigint PRIMARY KEY, price bigint NOT NULL DEFAULT 0) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF products FOR VALUES FROM (0) TO (6);
		CREATE TABLE high PARTITION OF products FOR VALUES FROM (6) TO (1000000);
		INSERT INTO products SELECT generate_series(1, 10)`

	everything = "everything"
)

var products = pgwatch.Table{Name: "products", Key: "id"}

// rig is a database with followed tables, and one fleet that has read up to now.
type rig struct {
	t        *testing.T
	url      string
	db       *sql.DB
	feed     cache.Feed
	follower cache.Follower
}

func newRig(t *testing.T, schema string, tables ...pgwatch.Table) *rig {
	t.Helper()
	t.Parallel()
	return rigAt(t, testbed.Postgres(t), schema, tables...)
}

func rigAt(t *testing.T, url, schema string, tables ...pgwatch.Table) *rig {
	t.Helper()
	r := &rig{t: t, url: url, db: testbed.SQL(t, url)}
	r.exec(schema)
	testbed.Must(t, pgwatch.Install(t.Context(), r.db, tables...))
	return r.fleet("shop", r.db, tables...)
}

// fleet returns another follower of the same database.
func (r *rig) fleet(name string, db *sql.DB, tables ...pgwatch.Table) *rig {
	r.t.Helper()
	other := &rig{t: r.t, url: r.url, db: db, feed: pgwatch.Follow(db, tables...), follower: cache.Follower{Name: name, MaxLag: time.Hour}}
	other.wantChanges(everything)
	return other
}

// onBothKinds runs a test on a table with statement triggers, and on one with a row trigger.
func onBothKinds(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Parallel()
	for name, schema := range map[string]string{"plain": productsSQL, "partitioned": partitionedSQL} {
		t.Run(name, func(t *testing.T) { test(t, newRig(t, schema, products)) })
	}
}

func (r *rig) exec(statement string) {
	r.t.Helper()
	if _, err := r.db.ExecContext(r.t.Context(), statement); err != nil {
		r.t.Fatalf("%s: %v", statement, err)
	}
}

// begin leaves a transaction open after the statement.
func (r *rig) begin(statement string) *sql.Tx {
	r.t.Helper()
	tx, err := r.db.BeginTx(r.t.Context(), nil)
	testbed.Must(r.t, err)
	_, err = tx.ExecContext(r.t.Context(), statement)
	testbed.Must(r.t, err)
	return tx
}

func (r *rig) number(query string) (n int) {
	r.t.Helper()
	testbed.Must(r.t, r.db.QueryRowContext(r.t.Context(), query).Scan(&n))
	return n
}

// read moves the fleet on, and spells what it heard: sorted keys, then #tags.
func (r *rig) read() (string, error) {
	r.follower.Heard = r.follower.Position
	changes, err := r.feed.Read(r.t.Context(), r.follower)
	if err != nil {
		return "", err
	}
	r.follower.Position = changes.Position
	if changes.Everything {
		return everything, nil
	}
	heard := slices.Sorted(slices.Values(changes.Keys))
	for _, tag := range slices.Sorted(slices.Values(changes.Tags)) {
		heard = append(heard, "#"+tag)
	}
	return strings.Join(heard, " "), nil
}

func (r *rig) wantChanges(want string) {
	r.t.Helper()
	if got, err := r.read(); err != nil || got != want {
		r.t.Fatalf("heard %.200q (error %v), want %q", got, err, want)
	}
}

// after runs a statement, and checks what the fleet hears of it.
func (r *rig) after(statement, want string) {
	r.t.Helper()
	r.exec(statement)
	if got, err := r.read(); err != nil || got != want {
		r.t.Fatalf("after %s\nheard %.200q (error %v), want %q", statement, got, err, want)
	}
}

func (r *rig) wantError(containing string) {
	r.t.Helper()
	_, err := r.read()
	wantError(r.t, err, containing)
}

func wantError(t *testing.T, err error, containing string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), containing) {
		t.Fatalf("got error %v, want one with %q", err, containing)
	}
}
