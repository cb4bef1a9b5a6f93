package pgwatch_test

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/cache/pgwatch"
)

const leftoversSQL = `SELECT (SELECT count(*) FROM pg_class WHERE relname LIKE 'pgwatch%') + (SELECT count(*) FROM pg_proc WHERE proname LIKE 'pgwatch%')
	+ (SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'pgwatch%')`

func bareRig(t *testing.T, schema string) *rig {
	t.Parallel()
	url := testbed.Postgres(t)
	r := &rig{t: t, url: url, db: testbed.SQL(t, url)}
	r.exec(schema)
	return r
}

func TestInstallFromSeveralInstancesAndAgain(t *testing.T) {
	r := bareRig(t, productsSQL)
	var instances errgroup.Group
	for range 6 {
		instances.Go(func() error { return pgwatch.Install(t.Context(), r.db, products) })
	}
	testbed.Must(t, instances.Wait())
	r = r.fleet("shop", r.db, products)

	// Repeating it needs no lock, and costs the fleet nothing.
	open := r.begin(`UPDATE products SET price = 1 WHERE id = 1`)
	testbed.Must(t, pgwatch.Install(t.Context(), r.db, products))
	testbed.Must(t, open.Commit())
	r.wantChanges("1")
}

func TestInstallLetsWritersPassWhileItWaits(t *testing.T) {
	r := bareRig(t, productsSQL)
	open := r.begin(`UPDATE products SET price = 1 WHERE id = 1`)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := pgwatch.Install(ctx, r.db, products); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, want the context's error", err)
	}

	installed := make(chan error)
	go func() { installed <- pgwatch.Install(t.Context(), r.db, products) }()
	testbed.Eventually(t, "Install waits for the table", func() bool {
		return r.number(`SELECT count(*) FROM pg_locks WHERE relation = 'products'::regclass AND NOT granted`) > 0
	})
	r.exec(`UPDATE products SET price = 1 WHERE id = 2`)
	testbed.Must(t, open.Commit())
	testbed.Must(t, <-installed)
}

func TestMistakesAreNamedAndLeaveNothing(t *testing.T) {
	r := bareRig(t, productsSQL+`; CREATE VIEW cheap AS TABLE products`)
	for complaint, table := range map[string]pgwatch.Table{
		"needs a Name":              {Key: "id"},
		"needs a Key":               {Name: "products"},
		"Key or KeyExpr, not both":  {Name: "products", Key: "id", KeyExpr: "id"},
		"Tag or TagExpr, not both":  {Name: "products", Tag: "id", TagExpr: "id"},
		"zero byte":                 {Name: "products", Key: "i\x00d"},
		`no table "Products"`:       {Name: "Products", Key: "id"},
		"cheap is not a table":      {Name: "cheap", Key: "id"},
		`"id + 1" does not exist`:   {Name: "products", Key: "id + 1"},
		"products.products does no": {Name: "products", Key: "products"},
		`column "sku" does not exi`: {Name: "products", KeyExpr: "'p' || sku"},
	} {
		wantError(t, pgwatch.Install(t.Context(), r.db, products, table), complaint)
	}
	wantError(t, pgwatch.Install(t.Context(), r.db), "no table")
	if n := r.number(leftoversSQL); n != 0 {
		t.Fatalf("%d objects were left", n)
	}
	for complaint, table := range map[string]pgwatch.Table{"run Install": products, "no table": {Name: "x", Key: "id"}, "needs a Key": {Name: "x"}} {
		_, err := pgwatch.Follow(r.db, table).Read(t.Context(), cache.Follower{})
		wantError(t, err, complaint)
	}
}

func TestUninstall(t *testing.T) {
	byPrice, others := pgwatch.Table{Name: "products", Tag: "price"}, pgwatch.Table{Name: "others", Key: "id"}
	r := newRig(t, partitionedSQL+`; CREATE TABLE others (id int)`, products, byPrice, others)
	stays := r.fleet("stays", r.db, products)
	r.exec(`DROP TABLE others`)
	testbed.Must(t, pgwatch.Uninstall(t.Context(), r.db, byPrice, others))
	stays.after(`DELETE FROM products WHERE id = 1`, "1")
	for range 2 {
		testbed.Must(t, pgwatch.Uninstall(t.Context(), r.db, products))
	}
	if n := r.number(leftoversSQL); n != 0 {
		t.Fatalf("%d objects were left", n)
	}
	r.exec(`DELETE FROM products`)
	stays.wantError("pgwatch")
}

func TestThePrintedSQLRunsInPsql(t *testing.T) {
	r := bareRig(t, productsSQL)
	psql := func(script string, err error) {
		t.Helper()
		testbed.Must(t, err)
		// A migration goes on in the same transaction, with its own settings.
		cmd := exec.CommandContext(t.Context(), testbed.PostgresProgram(t, "psql"), "-XqAt1", "-vON_ERROR_STOP=1", "-f-", r.url)
		cmd.Stdin = strings.NewReader(script + "SHOW search_path; SHOW lock_timeout;")
		if output, err := cmd.Output(); err != nil || string(output) != "\"$user\", public\n0\n" {
			t.Fatalf("psql printed %q (error %v)", output, err)
		}
	}
	psql(pgwatch.InstallSQL(products))
	r.fleet("shop", r.db, products).after(`DELETE FROM products WHERE id = 1`, "1")
	psql(pgwatch.UninstallSQL(products))
	if n := r.number(leftoversSQL); n != 0 {
		t.Fatalf("%d objects were left", n)
	}
}

func TestRolesWithFewRights(t *testing.T) {
	admin := bareRig(t, `SELECT`)
	owner, asOwner := testbed.Role(t, admin.url)
	writer, asWriter := testbed.Role(t, admin.url)
	reader, asReader := testbed.Role(t, admin.url)
	admin.exec(`CREATE SCHEMA shop AUTHORIZATION ` + owner + `; GRANT USAGE ON SCHEMA shop TO PUBLIC`)
	table := pgwatch.Table{Name: "shop.products", Key: "id"}
	r := rigAt(t, asOwner, `CREATE TABLE shop.products (id int); GRANT INSERT ON shop.products TO `+writer+`; GRANT SELECT ON shop.products TO `+reader, table)

	readerDB, writerDB := testbed.SQL(t, asReader), testbed.SQL(t, asWriter)
	testbed.Must(t, pgwatch.Install(t.Context(), readerDB, table)) // all is in place
	follows := r.fleet("reader", readerDB, table)
	_, err := writerDB.ExecContext(t.Context(), `INSERT INTO shop.products VALUES (1)`)
	testbed.Must(t, err)
	follows.wantChanges("1")

	// Keys are data: only those who may read all of a table hear of them.
	_, err = pgwatch.Follow(writerDB, table).Read(t.Context(), r.follower)
	wantError(t, err, "may not read")
	r.exec(`ALTER TABLE shop.products ENABLE ROW LEVEL SECURITY`)
	follows.wantError("needs SELECT on pgwatch_changes")
	r.exec(`GRANT SELECT ON shop.pgwatch_changes TO ` + reader)
	follows.wantChanges("")

	// Another owner's triggers could not write to this log, and would fail every write.
	admin.exec(`GRANT CREATE ON SCHEMA shop TO ` + writer + `; CREATE TABLE shop.theirs (id int); ALTER TABLE shop.theirs OWNER TO ` + writer)
	wantError(t, pgwatch.Install(t.Context(), writerDB, pgwatch.Table{Name: "shop.theirs", Key: "id"}), "must be owner")
}

// The trigger runs with its installer's rights, and for a plain column on the writer's search path.
func TestNothingOnAWritersSearchPathStandsInForTheTriggersNames(t *testing.T) {
	for name, schema := range map[string]string{
		"by statement": productsSQL,
		"by row":       `CREATE TABLE products (id bigint, price bigint DEFAULT 0) PARTITION BY RANGE (id); CREATE TABLE rest PARTITION OF products DEFAULT`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, schema, products)
			r.exec(`CREATE SCHEMA decoys; SET LOCAL search_path = decoys;
				CREATE FUNCTION fail() RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RAISE ''a decoy was called''; END';
				CREATE FUNCTION of_numbers(int, int) RETURNS boolean LANGUAGE sql AS 'SELECT decoys.fail()';
				CREATE FUNCTION to_regclass(text) RETURNS boolean LANGUAGE sql AS 'SELECT decoys.fail()';
				CREATE FUNCTION clock_timestamp() RETURNS boolean LANGUAGE sql AS 'SELECT decoys.fail()';
				CREATE FUNCTION pgwatch_random() RETURNS boolean LANGUAGE sql AS 'SELECT decoys.fail()';
				CREATE FUNCTION array_length(text[], int) RETURNS boolean LANGUAGE sql AS 'SELECT decoys.fail()';
				CREATE OPERATOR <= (FUNCTION = of_numbers, LEFTARG = int, RIGHTARG = int);
				CREATE OPERATOR % (FUNCTION = of_numbers, LEFTARG = int, RIGHTARG = int);
				CREATE DOMAIN text AS pg_catalog.text CHECK (decoys.fail());
				CREATE DOMAIN regclass AS pg_catalog.text CHECK (decoys.fail());
				CREATE TABLE pgwatch_changes ()`)
			const amongDecoys = `SET LOCAL search_path = decoys, pg_catalog; `
			r.after(amongDecoys+`INSERT INTO public.products VALUES (100)`, "100")
			r.after(amongDecoys+`UPDATE public.products SET id = 101 WHERE id = 100::bigint`, "100 101")
			r.after(amongDecoys+`INSERT INTO public.products SELECT generate_series(1000, 7000)`, everything)
			r.after(amongDecoys+`ALTER TABLE public.products RENAME id TO sku; INSERT INTO public.products VALUES (99);
				ALTER TABLE public.products RENAME sku TO id`, everything)
		})
	}
}
