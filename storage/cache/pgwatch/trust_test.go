package pgwatch_test

import (
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache/pgwatch"
)

func TestATriggerThatWasOffIsNoticed(t *testing.T) {
	onBothKinds(t, func(t *testing.T, r *rig) {
		const off, on = `ALTER TABLE products DISABLE TRIGGER USER;`, `ALTER TABLE products ENABLE TRIGGER USER;`
		r.exec(off)
		r.wantError("missing or disabled")
		r.wantError("missing or disabled")
		r.after(on, everything)
		r.after(`BEGIN; SET LOCAL session_replication_role = replica; DELETE FROM products WHERE id = 1; COMMIT`, "1")

		// Off and on between two reads, and back exactly as it was.
		var name string
		testbed.Must(t, r.db.QueryRowContext(t.Context(), `SELECT max(tgname) FROM pg_trigger WHERE tgrelid = 'products'::regclass`).Scan(&name))
		r.after(`ALTER TABLE products DISABLE TRIGGER `+name+`; UPDATE products SET price = 1; ALTER TABLE products ENABLE ALWAYS TRIGGER `+name, everything)

		r.exec(`DROP TRIGGER ` + name + ` ON products`)
		r.wantError("missing or disabled")
		testbed.Must(t, pgwatch.Install(t.Context(), r.db, products))
		r.wantChanges(everything)
		r.after(`DELETE FROM products WHERE id = 2`, "2")
	})
}

func TestDamageStopsTheFollowerAndNoWriter(t *testing.T) {
	t.Parallel()
	for damage, complaint := range map[string]string{
		`DROP TABLE pgwatch_changes`: "pgwatch_changes",
		`DROP TABLE pgwatch_fleets`:  "does not exist",
		`ALTER TABLE products RENAME TO old; CREATE TABLE products AS TABLE old`:                                  "missing or disabled",
		`ALTER SCHEMA public RENAME TO moved; CREATE SCHEMA public; ALTER TABLE moved.products SET SCHEMA public`: "pgwatch_read_log",
	} {
		t.Run(damage, func(t *testing.T) {
			r := newRig(t, productsSQL, products)
			r.exec(damage)
			r.exec(`UPDATE products SET price = 1`)
			r.wantError(complaint)
			testbed.Must(t, pgwatch.Install(t.Context(), r.db, products))
			_, err := r.read()
			testbed.Must(t, err)
			r.after(`DELETE FROM products WHERE id = 2`, "2")
		})
	}
}

func TestALogEmptiedByHandIsNoticed(t *testing.T) {
	r := newRig(t, productsSQL, products)
	r.after(`UPDATE products SET price = 1; DELETE FROM pgwatch_changes`, everything)
	r.after(`UPDATE products SET price = 2; TRUNCATE pgwatch_changes`, everything)
}

func TestAnExpressionThatFailsInvalidatesEverything(t *testing.T) {
	r := newRig(t, productsSQL, pgwatch.Table{Name: "products", KeyExpr: "100 / id"})
	r.after(`INSERT INTO products VALUES (0)`, everything)
	r.after(`INSERT INTO products VALUES (50)`, "2")
	r.after(`ALTER TABLE products RENAME id TO sku; DELETE FROM products WHERE sku = 1`, everything)
}

// A session that wrote before the migration has plans that name the former column.
func TestAKeyColumnThatIsSwappedForAnotherIsStillFollowed(t *testing.T) {
	onBothKinds(t, func(t *testing.T, r *rig) {
		bySKU := pgwatch.Table{Name: "products", Key: "sku"}
		r.exec(`ALTER TABLE products ADD sku int, ADD wider_sku bigint; UPDATE products SET sku = 100 + id, wider_sku = 100 + id`)
		testbed.Must(t, pgwatch.Install(t.Context(), r.db, bySKU))
		r = r.fleet("by sku", r.db, bySKU)
		writer, err := r.db.Conn(t.Context())
		testbed.Must(t, err)
		defer writer.Close()
		write := func() {
			t.Helper()
			_, err := writer.ExecContext(t.Context(), repeat(10, `UPDATE products SET price = i WHERE id = 1`))
			testbed.Must(t, err)
		}
		write()
		r.wantChanges("101")
		r.exec(`ALTER TABLE products DROP sku; ALTER TABLE products RENAME wider_sku TO sku`)
		r.wantChanges(everything)
		write()
		r.wantChanges("101")
	})
}

func TestAKeyColumnThatNoLongerFitsItsTriggerIsNoticed(t *testing.T) {
	days := pgwatch.Table{Name: "day", Key: "day"}
	r := newRig(t, `CREATE TABLE day (day text)`, days)
	r.exec(`ALTER TABLE day RENAME day TO date`) // The old name now stands for the whole row.
	r.wantError("its column has changed")
	r.after(`ALTER TABLE day RENAME date TO day`, everything)

	r.exec(`ALTER TABLE day ALTER day TYPE date USING day::date`)
	r.wantError("its column has changed")
	testbed.Must(t, pgwatch.Install(t.Context(), r.db, days))
	r.wantChanges(everything)
	r.after(`SET LOCAL DateStyle = German; INSERT INTO day VALUES ('2024-03-01')`, "2024-03-01")
}

// In a trigger, each of these names can also stand for the whole row or for a variable.
func TestAColumnThatIsGoneIsNotTakenForSomethingElse(t *testing.T) {
	t.Parallel()
	for _, column := range []string{"day", "listed", "found", "new", "old", "tg_name"} {
		for kind, partitions := range map[string]string{
			"plain": "", "partitioned": "PARTITION BY LIST (id); CREATE TABLE rest PARTITION OF day DEFAULT",
		} {
			t.Run(column+" "+kind, func(t *testing.T) {
				r := newRig(t, `CREATE TABLE day (id int, `+column+` date) `+partitions,
					pgwatch.Table{Name: "day", KeyExpr: `'on:' || ` + strings.ToUpper(column) + `::text`})
				r.after(`INSERT INTO day VALUES (1, '2024-03-01')`, "on:2024-03-01")
				r.after(`ALTER TABLE day RENAME `+column+` TO renamed`, everything)
				r.after(`UPDATE day SET id = 2`, everything)
				r.after(`ALTER TABLE day RENAME renamed TO `+column, everything)
				r.after(`UPDATE day SET id = 3`, "on:2024-03-01")
			})
		}
	}
}

func TestAColumnThatTheExpressionDoesNotUseMayGo(t *testing.T) {
	r := newRig(t, `CREATE TABLE day (id int, listed bool)`, pgwatch.Table{Name: "day", KeyExpr: `'listed:' || (to_jsonb(day) ->> 'id')`})
	r.after(`ALTER TABLE day DROP listed`, everything)
	r.after(`INSERT INTO day VALUES (1)`, "listed:1")
}

func TestAWriteDuringAMigrationThatIsUndoneIsNoticed(t *testing.T) {
	r := newRig(t, productsSQL+`; CREATE TABLE parted (LIKE products) PARTITION BY RANGE (id); CREATE TABLE parent (LIKE products)`, products)
	r.after(`ALTER SCHEMA public RENAME TO moved; UPDATE moved.products SET price = 1; ALTER SCHEMA moved RENAME TO public`, everything)
	r.after(`ALTER TABLE parted ATTACH PARTITION products DEFAULT; UPDATE parted SET price = 2; ALTER TABLE parted DETACH PARTITION products`, everything)
	r.after(`ALTER TABLE products INHERIT parent; UPDATE parent SET price = 3; ALTER TABLE products NO INHERIT parent`, everything)
}

func TestAnUnusablePositionGivesEverything(t *testing.T) {
	r := newRig(t, productsSQL, products)
	prefix := r.follower.Position[:strings.LastIndex(r.follower.Position, "/")+1]
	for _, position := range []string{"", "'; --\x00\xff", "a b", "1/2/3:3:", prefix, prefix + "9:1:", prefix + "99999999999:99999999999:"} {
		r.follower.Position = position
		r.wantChanges(everything)
		r.wantChanges("")
	}
}

func TestRestartsCrashesAndFailovers(t *testing.T) {
	t.Parallel()
	server := testbed.StartPostgres(t, "max_prepared_transactions = 1")
	r := rigAt(t, server.URL, productsSQL, products)
	r.db.SetMaxIdleConns(0)
	resumes := func() {
		t.Helper()
		if heard, err := r.read(); err != nil { // The pinned connection is gone.
			r.wantChanges(everything)
		} else {
			testbed.Equal(t, "heard", heard, everything)
		}
		r.after(`UPDATE products SET price = price + 1 WHERE id = 1`, "1")
	}
	// Nothing else commits on this server, so these reads only take its pulse.
	for range 3 {
		r.wantChanges("")
	}
	ended := r.startSync()
	testbed.Eventually(t, "an idle fleet answers a sync", func() bool { r.wantChanges(""); return ended() })
	for range 3 {
		r.wantChanges("")
	}
	r.after(`DELETE FROM products WHERE id = 3`, "3")
	failOver := server.Backup()

	server.Restart()
	resumes()

	r.exec(`BEGIN; UPDATE products SET price = 1 WHERE id = 2; PREPARE TRANSACTION 'p'`)
	server.Crash()
	resumes()
	r.after(`COMMIT PREPARED 'p'`, everything)

	// The copy lacks those commits, and goes on past their transaction ids.
	failOver()
	r.exec(`DO $$ BEGIN FOR i IN 1..100 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$`)
	resumes()
}
