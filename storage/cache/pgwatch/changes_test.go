package pgwatch_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache/pgwatch"
)

func TestEveryKindOfWriteIsHeard(t *testing.T) {
	onBothKinds(t, func(t *testing.T, r *rig) {
		r.wantChanges("")
		r.after(`UPDATE products SET price = 5 WHERE id = 7`, "7")
		r.wantChanges("")
		r.after(`INSERT INTO products VALUES (11)`, "11")
		r.after(`DELETE FROM products WHERE id IN (1, 2)`, "1 2")
		r.after(`UPDATE products SET id = 30 WHERE id = 3`, "3 30")
		r.after(`INSERT INTO products VALUES (4), (40) ON CONFLICT (id) DO UPDATE SET price = 1`, "4 40")
		r.after(`WITH gone AS (DELETE FROM products WHERE id = 5 RETURNING id) INSERT INTO products SELECT id * 10 FROM gone`, "5 50")
		r.after(`UPDATE products SET price = 1 WHERE false`, "")
		r.after(`BEGIN; UPDATE products SET price = 9; ROLLBACK`, "")
		r.after(`BEGIN; SAVEPOINT s; UPDATE products SET price = 9; ROLLBACK TO s;
			SAVEPOINT t; UPDATE products SET price = 9 WHERE id = 8; RELEASE t; COMMIT`, "8")
		r.after(`BEGIN; SET LOCAL session_replication_role = replica; UPDATE products SET price = 2 WHERE id = 9; COMMIT`, "9")

		tx := r.begin(`SELECT`)
		rows, err := tx.PrepareContext(t.Context(), `COPY products (id) FROM STDIN`)
		testbed.Must(t, err)
		for _, row := range [][]any{{60}, {61}, nil} {
			_, err = rows.ExecContext(t.Context(), row...)
			testbed.Must(t, err)
		}
		testbed.Must(t, tx.Commit())
		r.wantChanges("60 61")

		r.after(`ANALYZE products; CREATE INDEX ON products (price); GRANT SELECT ON products TO PUBLIC`, "")
		r.after(`ALTER TABLE products ADD on_sale boolean DEFAULT true`, everything)
		r.after(`BEGIN; TRUNCATE products; ROLLBACK`, "")
		r.after(`ALTER TABLE products ALTER price TYPE numeric USING price * 100`, everything)
		r.after(`TRUNCATE products`, everything)
		r.after(`INSERT INTO products VALUES (1)`, "1")
	})
}

func TestCommitsOutOfOrderAndATransactionLeftOpen(t *testing.T) {
	r := newRig(t, productsSQL, products)
	open := r.begin(`UPDATE products SET price = 1 WHERE id = 1`)
	slow := r.begin(`UPDATE products SET price = 1 WHERE id = 2`)
	r.wantChanges("")
	r.after(`UPDATE products SET price = 1 WHERE id = 3`, "3")
	testbed.Must(t, slow.Commit())
	r.wantChanges("2")
	r.after(`UPDATE products SET price = 1 WHERE id = 4`, "4")
	testbed.Must(t, open.Commit())
	r.wantChanges("1")
	r.wantChanges("")
}

func TestNoKeyIsMissedAmongConcurrentWriters(t *testing.T) {
	r := newRig(t, productsSQL, products)
	const writers, each = 6, 150
	var group errgroup.Group
	var ended atomic.Int32
	for w := range writers {
		group.Go(func() error {
			defer ended.Add(1)
			random := rand.New(rand.NewPCG(1, uint64(w)))
			for i := range each {
				statement := fmt.Sprintf(`INSERT INTO products VALUES (%d); SELECT pg_sleep(%f)`, 100+w*each+i, random.Float64()/500)
				if _, err := r.db.ExecContext(t.Context(), statement); err != nil {
					return err
				}
			}
			return nil
		})
	}
	heard := map[string]int{}
	for last := false; !last; {
		last = ended.Load() == writers
		changes, err := r.feed.Read(t.Context(), r.follower)
		testbed.Must(t, err)
		r.follower.Position = changes.Position
		for _, key := range changes.Keys {
			heard[key]++
		}
	}
	testbed.Must(t, group.Wait())
	for id := 100; id < 100+writers*each; id++ {
		if times := heard[strconv.Itoa(id)]; times != 1 {
			t.Fatalf("key %d was heard %d times", id, times)
		}
	}
}

func TestAChildTableInvalidatesItsParent(t *testing.T) {
	reviews := pgwatch.Table{Name: "reviews", KeyExpr: "'product:' || reviews.product -- the parent", Tag: "author"}
	labels := pgwatch.Table{Name: "reviews", TagExpr: "unnest(labels)"}
	r := newRig(t, productsSQL+`; CREATE TABLE reviews (product bigint REFERENCES products ON DELETE CASCADE ON UPDATE CASCADE, author text, labels text[])`,
		reviews, labels)
	r.after(`INSERT INTO reviews VALUES (1, 'a', '{x,y}'), (2, NULL, NULL)`, "product:1 product:2 #a #x #y")
	r.after(`UPDATE products SET id = 20 WHERE id = 2`, "product:2 product:20")
	r.after(`DELETE FROM products WHERE id = 1`, "product:1 #a #x #y")
	r.after(`INSERT INTO reviews SELECT 3 FROM generate_series(1, 20000)`, "product:3")
	r.after(`TRUNCATE products CASCADE`, everything)
}

func TestAnyNumberOfFleetsFollowOneTable(t *testing.T) {
	doubled := pgwatch.Table{Name: "products", KeyExpr: "id * 2"}
	r := newRig(t, productsSQL, products, doubled)
	byKey := r.fleet("keys", r.db, products)
	byTag := r.fleet("tags", r.db, pgwatch.Table{Name: "public.products", Tag: "id"})
	r.after(`UPDATE products SET price = 1 WHERE id = 3`, "3 6")
	r.after(`UPDATE products SET price = 1 WHERE id = 4`, "4 8")
	byKey.wantChanges("3 4")
	byTag.wantChanges("#3 #4")
}

func TestTablesInSeveralSchemas(t *testing.T) {
	r := newRig(t, productsSQL+`; CREATE SCHEMA other; CREATE TABLE other.products (id int)`, products, pgwatch.Table{Name: "other.products", Tag: "id"})
	r.after(`INSERT INTO other.products VALUES (1); DELETE FROM products WHERE id = 2`, "2 #1")
}

func TestAnImportInOneSchemaHidesNoWriteInAnother(t *testing.T) {
	inOther := pgwatch.Table{Name: "other.products", Key: "id"}
	r := newRig(t, partitionedSQL+`; CREATE SCHEMA other; SET LOCAL search_path = other; `+partitionedSQL, products, inOther)
	r.fleet("other", r.db, inOther).after(`INSERT INTO products SELECT generate_series(11, 6000); DELETE FROM other.products WHERE id = 7`, "7")
}

// New queries no longer see such a partition, long before it is detached in full.
func TestAPartitionThatIsBeingDetached(t *testing.T) {
	r := newRig(t, partitionedSQL, products)
	reader := r.begin(`SELECT FROM products`)
	detached := make(chan error)
	go func() {
		_, err := r.db.ExecContext(t.Context(), `ALTER TABLE products DETACH PARTITION low CONCURRENTLY`)
		detached <- err
	}()
	testbed.Eventually(t, "the partition's rows are gone", func() bool { return r.number(`SELECT count(*) FROM products`) == 5 })
	r.wantChanges(everything)
	testbed.Must(t, errors.Join(reader.Commit(), <-detached))
}

func TestPartitions(t *testing.T) {
	r := newRig(t, partitionedSQL, products)
	r.after(`UPDATE low SET price = 1 WHERE id = 2`, "2")
	r.after(`CREATE TABLE later PARTITION OF products FOR VALUES FROM (1000000) TO (2000000)`, everything)
	r.after(`BEGIN; SET LOCAL session_replication_role = replica; INSERT INTO later VALUES (1000001); COMMIT`, "1000001")
	r.after(`TRUNCATE later`, everything)
	r.after(`ALTER TABLE products DETACH PARTITION low`, everything)
	r.after(`UPDATE low SET price = 2`, "")
	r.after(`ALTER TABLE products ATTACH PARTITION low FOR VALUES FROM (0) TO (6)`, everything)
	r.after(`DROP TABLE later`, everything)
	r.after(`ALTER TABLE products ADD note text`, everything)
	r.after(`UPDATE products SET note = 'n' WHERE id = 2`, "2")
	r.after(`ALTER TABLE products DROP note`, everything)
	r.after(`UPDATE products SET price = 3 WHERE id = 2`, "2")

	high := pgwatch.Table{Name: "high", Key: "id"}
	testbed.Must(t, pgwatch.Install(t.Context(), r.db, high))
	r.fleet("one partition", r.db, high).after(`UPDATE products SET price = 4 WHERE id IN (1, 7)`, "7")
}

func TestATableThatGainsAnHeirNeedsInstallAgain(t *testing.T) {
	r := newRig(t, productsSQL, products)
	r.exec(`CREATE TABLE heir () INHERITS (products)`)
	r.wantError("run Install")
	testbed.Must(t, pgwatch.Install(t.Context(), r.db, products))
	r.wantChanges(everything)
	r.after(`INSERT INTO heir VALUES (20)`, "20")
	r.after(`DELETE FROM products WHERE id IN (1, 20)`, "1 20")
}

func TestTooManyKeysBecomeEverything(t *testing.T) {
	onBothKinds(t, func(t *testing.T, r *rig) {
		r.exec(`INSERT INTO products SELECT generate_series(11, 5010)`)
		if changes, err := r.feed.Read(t.Context(), r.follower); err != nil || len(changes.Keys) != 5000 {
			t.Fatalf("heard %d keys of 5000 (error %v)", len(changes.Keys), err)
		}
		r.after(`UPDATE products SET price = 1`, everything)
		r.after(`UPDATE products SET price = 2 WHERE id = 1`, "1")
	})
}

func TestATransactionOfTooManyStatementsBecomesEverything(t *testing.T) {
	r := newRig(t, productsSQL, products)
	r.after(`DO $$ BEGIN FOR i IN 11..50011 LOOP INSERT INTO products VALUES (i); END LOOP; END $$`, everything)
}

// A list is cut off at its limit, so the value after so many NULLs is not in it.
func TestNullsDoNotHideAKey(t *testing.T) {
	r := newRig(t, `CREATE TABLE reviews (product int)`, pgwatch.Table{Name: "reviews", Key: "product"})
	r.after(`INSERT INTO reviews VALUES (NULL)`, "")
	r.after(`INSERT INTO reviews SELECT CASE WHEN i = 10000 THEN 7 END FROM generate_series(1, 10000) i`, "7")
	r.after(`INSERT INTO reviews SELECT CASE WHEN i = 60000 THEN 7 END FROM generate_series(1, 60000) i`, everything)
}

// Drivers such as PHP's ask lastval() for the id of the row that they have inserted.
func TestAWritersSessionIsLeftAsItWas(t *testing.T) {
	onBothKinds(t, func(_ *testing.T, r *rig) {
		r.exec(`CREATE SEQUENCE ids START 100; UPDATE pgwatch_fleets SET max_lag = '20 ms'`)
		r.fillLog()
		r.exec(`DO $$ DECLARE seeded float8; BEGIN
			PERFORM setseed(0.5);
			seeded := random();
			PERFORM setseed(0.5);
			FOR i IN 100..5099 LOOP
				INSERT INTO products VALUES (nextval('ids'));
				ASSERT lastval() = i, format('lastval() is %s after inserting %s', lastval(), i);
			END LOOP;
			COMMIT;
			PERFORM pgwatch_sync();
			ASSERT lastval() = 5099, 'pgwatch_sync changed lastval()';
			ASSERT random() = seeded, 'a seeded random number was used up';
			ASSERT EXISTS (SELECT FROM pgwatch_changes WHERE watch = 'swept'), 'no write took the way through a sweep';
		END $$`)
	})
}

func TestKeysDoNotDependOnTheWritersSettings(t *testing.T) {
	r := newRig(t, `CREATE TABLE days (day date, at timestamptz)`, pgwatch.Table{Name: "days", Key: "day", Tag: "at"})
	r.after(`BEGIN; SET LOCAL DateStyle = German; SET LOCAL TimeZone = 'Asia/Tokyo'; SET LOCAL search_path = '';
		INSERT INTO public.days VALUES ('2020-01-31', '2020-01-31 12:00Z'); COMMIT`, "2020-01-31 #2020-01-31 12:00:00+00")
}

func TestAnExpressionKeepsItsBackslashes(t *testing.T) {
	r := newRig(t, `CREATE TABLE pages (title text)`, pgwatch.Table{Name: "pages", KeyExpr: `regexp_replace(title, '\s+', '-')`})
	r.after(`SET LOCAL standard_conforming_strings = off; INSERT INTO pages VALUES ('a b')`, "a-b")
}

func TestNamesAndValuesStayText(t *testing.T) {
	const table, column = `Odd.'; DROP TABLE products; -- $pgwatch$ $$ %s \"`, `listed $body$ %I '\"`
	quoted := func(name string) string { return `"` + name[:len(name)-1] + `"""` }
	odd := pgwatch.Table{Name: `It's $$ odd.` + table, Key: column}
	r := newRig(t, productsSQL+`; CREATE SCHEMA "It's $$ odd"; CREATE TABLE "It's $$ odd".`+quoted(table)+` (`+quoted(column)+` text);
		CREATE TABLE "a.b" (listed text)`, odd, pgwatch.Table{Name: "a.b", Key: "listed"})
	r.follower.Name = `it's \ $1`
	r.after(`INSERT INTO "It's $$ odd".`+quoted(table)+` VALUES ('{"é'',\}'), ('NULL')`, `NULL {"é',\}`)
	r.after(`INSERT INTO "a.b" VALUES ('x')`, "x")
	testbed.Must(t, pgwatch.Uninstall(t.Context(), r.db, odd))
	if r.number(`SELECT count(*) FROM products`) != 10 {
		t.Fatal("a name was run as SQL")
	}
}
