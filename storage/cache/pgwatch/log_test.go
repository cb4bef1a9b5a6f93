package pgwatch_test

import (
	"database/sql"
	"errors"
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache/pgwatch"
)

// repeat is one statement that commits another so many times, each by itself.
func repeat(count int, statement string) string {
	return fmt.Sprintf(`DO $$ BEGIN FOR i IN 1..%d LOOP
		SET LOCAL synchronous_commit = off; %s; COMMIT;
	END LOOP; END $$`, count, statement)
}

// fillLog makes the log large enough to be swept, with old rows that concern nobody.
func (r *rig) fillLog() {
	r.exec(`INSERT INTO pgwatch_changes (xid, written, watch) SELECT '3', '2000-01-01', repeat('x', 1000) FROM generate_series(1, 4000)`)
}

// ageLog makes all rows old, with no need to wait.
func (r *rig) ageLog() {
	r.exec(`UPDATE pgwatch_changes SET written = '2000-01-01' WHERE written > '2000-01-01'`)
}

// sweepAtEveryWrite fixes the lot, so that every write sweeps the log's first pages.
func (r *rig) sweepAtEveryWrite() {
	r.exec(`CREATE OR REPLACE FUNCTION pgwatch_random() RETURNS integer RETURN 0`)
	r.fillLog()
}

// logged counts the log's rows that list a key.
func (r *rig) logged(key string) int {
	return r.number(`SELECT count(*) FROM pgwatch_changes WHERE '` + key + `' = ANY (changed)`)
}

func TestTheLogStaysBoundedWithNoFollower(t *testing.T) {
	t.Parallel()
	// Each round logs a little over a megabyte.
	for name, round := range map[string]string{
		"short keys":      repeat(10_000, `INSERT INTO pages VALUES (i)`),
		"long keys":       repeat(2000, `INSERT INTO pages VALUES (repeat('k', 500) || i)`),
		"long lists":      repeat(30, `INSERT INTO pages SELECT gen_random_uuid() FROM generate_series(1, 1000)`),
		"one transaction": `DO $$ BEGIN FOR i IN 1..2000 LOOP INSERT INTO pages VALUES (repeat('k', 500) || i); END LOOP; END $$`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// On a shared server, other tests' snapshots could keep VACUUM from freeing anything.
			url := testbed.StartPostgres(t).URL + "&default_transaction_isolation=serializable"
			r := rigAt(t, url, `CREATE TABLE pages (path text)`, pgwatch.Table{Name: "pages", Key: "path"})
			r.exec(`CREATE PUBLICATION all_tables FOR ALL TABLES`) // it refuses to delete from a logged table with no key
			for range 20 {
				r.exec(round)
				r.ageLog()
				r.exec(`VACUUM pgwatch_changes`)
			}
			if megabytes := r.number(`SELECT pg_table_size('pgwatch_changes') >> 20`); megabytes > 8 {
				t.Fatalf("the log has grown to %d MB", megabytes)
			}
			r.wantChanges(everything)
			r.after(`INSERT INTO pages VALUES ('home')`, "home")
		})
	}
}

func TestAFleetThatMissedASweptRowHearsEverything(t *testing.T) {
	r := newRig(t, productsSQL, products)
	// This one is running when the fleet reads, and the next has yet to begin.
	slow := r.begin(`UPDATE products SET price = 1 WHERE id = 1`)
	r.after(`UPDATE products SET price = 1 WHERE id = 2`, "2")
	testbed.Must(t, slow.Commit())
	late := r.fleet("late", r.db, products)
	r.exec(`UPDATE products SET price = 1 WHERE id = 3`)
	r.exec(`UPDATE pgwatch_changes SET written = '2000-01-01' WHERE '1' = ANY (changed)`)
	r.exec(`UPDATE pgwatch_changes SET written = now() + '1 day' WHERE '3' = ANY (changed)`)
	const sweep = `SELECT pgwatch_sweep_pages()`
	r.sweepAtEveryWrite()
	r.after(sweep, everything)

	r.exec(`UPDATE pgwatch_changes SET written = '2000-01-01' WHERE '3' = ANY (changed)`)
	late.after(sweep, everything)
}

func TestASweepCostsNothingToAFleetThatKeepsUp(t *testing.T) {
	r := newRig(t, productsSQL, products)
	open := r.begin(`UPDATE products SET price = 1 WHERE id = 1`)
	r.after(`UPDATE products SET price = 1 WHERE id = 2`, "2")
	r.ageLog()
	r.exec(`UPDATE products SET price = 1 WHERE id = 3`)
	r.sweepAtEveryWrite()
	r.after(`UPDATE products SET price = 1 WHERE id = 4`, "3 4")
	testbed.Equal(t, "rows left for the old change", r.logged("2"), 0)
	testbed.Must(t, open.Commit())
	r.wantChanges("1")
}

func TestRowsGrowOldByTransactionsToo(t *testing.T) {
	t.Parallel()
	r := rigAt(t, testbed.StartPostgres(t).URL, productsSQL, products) // where nobody else uses up ids
	r.exec(`UPDATE products SET price = 1 WHERE id = 1`)
	r.exec(`UPDATE pgwatch_changes SET written = now() + '1 day'`)
	r.sweepAtEveryWrite()
	for _, step := range []struct{ transactions, left int }{{29_000, 1}, {2000, 0}} {
		r.exec(repeat(step.transactions, `PERFORM pg_current_xact_id()`))
		r.exec(`UPDATE products SET price = 1 WHERE id = 2`)
		testbed.Equal(t, "rows left for the first change", r.logged("1"), step.left)
	}
}

func TestASweepNeverHoldsUpOrFailsAWriter(t *testing.T) {
	r := newRig(t, productsSQL, products)
	r.exec(`UPDATE products SET price = 1 WHERE id = 1`)
	r.ageLog()
	r.sweepAtEveryWrite()
	old := r.begin(`SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT FROM products`)

	// Three writers sweep the same pages: one stays open, one finds the rows
	// locked, and one finds them gone though its snapshot has them.
	open := r.begin(`UPDATE products SET price = 1 WHERE id = 2`)
	r.exec(`UPDATE products SET price = 1 WHERE id = 3`)
	testbed.Must(t, open.Commit())
	_, err := old.ExecContext(t.Context(), `UPDATE products SET price = 1 WHERE id = 4`)
	testbed.Must(t, err)
	testbed.Must(t, old.Commit())
	testbed.Equal(t, "rows left for the old change", r.logged("1"), 0)
	r.wantChanges(everything)
}

func TestSerializableWritersSweepInTurns(t *testing.T) {
	t.Parallel()
	r := rigAt(t, testbed.Postgres(t)+"&default_transaction_isolation=serializable", productsSQL, products)
	const owed = `SELECT last_value FROM pgwatch_sweeps_owed`
	first, second := r.begin(`INSERT INTO products VALUES (11)`), r.begin(`INSERT INTO products VALUES (12)`)
	r.sweepAtEveryWrite()
	// Each would now sweep a page that holds the other's new row.
	for i, tx := range []*sql.Tx{first, second} {
		_, err := tx.ExecContext(t.Context(), `INSERT INTO products VALUES ($1)`, 13+i)
		testbed.Must(t, errors.Join(err, tx.Commit()))
	}
	testbed.Equal(t, "sweeps left to the next writer", r.number(owed), 1)

	r.exec(`SELECT setval('pgwatch_last_sweeper', 1e15::bigint)`) // as in a dump of a busier server
	r.after(`INSERT INTO products VALUES (15)`, "11 12 13 14 15")
	testbed.Equal(t, "sweeps left after its turn", r.number(owed), 0)
}

func TestSerializableWritersDoNotConflictOverTheLog(t *testing.T) {
	t.Parallel()
	r := rigAt(t, testbed.Postgres(t)+"&default_transaction_isolation=serializable", productsSQL, products)
	r.fillLog()
	var writers errgroup.Group
	for w := range 4 {
		writers.Go(func() error {
			_, err := r.db.ExecContext(t.Context(), repeat(2500, fmt.Sprintf(`INSERT INTO products VALUES (%d + i)`, 100+w*10_000)))
			return err
		})
	}
	for range 50 {
		_, err := r.read()
		testbed.Must(t, err)
	}
	testbed.Must(t, writers.Wait())
	if r.number(`SELECT count(*) FROM pgwatch_changes WHERE watch = 'swept'`) == 0 {
		t.Fatal("nothing was swept")
	}
}
