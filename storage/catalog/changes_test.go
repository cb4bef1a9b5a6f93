package catalog_test

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

// onBothDatabases gives a test an empty database, and a way to run SQL in it
// past the catalogue.
func onBothDatabases(t *testing.T, test func(t *testing.T, addresses storage.Addresses, exec func(string))) {
	t.Parallel()
	in := func(t *testing.T, db *sql.DB, schema string) func(string) {
		return func(statement string) {
			t.Helper()
			_, err := db.ExecContext(t.Context(), strings.ReplaceAll(statement, "stampede.", schema))
			testbed.Must(t, err)
		}
	}
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		file := filepath.Join(t.TempDir(), "catalogue.db")
		db, err := sql.Open("sqlite", file)
		testbed.Must(t, err)
		defer db.Close()
		test(t, storage.Addresses{EmbeddedDatabase: file}, in(t, db, "main."))
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		address := testbed.Postgres(t)
		exec := in(t, testbed.SQL(t, address), "stampede.")
		exec("CREATE SCHEMA stampede")
		test(t, storage.Addresses{Postgres: address}, exec)
	})
}

// follow returns a function that spells what a scope has heard since its last call.
func follow(t *testing.T, scope catalog.Scope) (heard func() string) {
	feed, follower := scope.Changes(), cache.Follower{Name: "test", MaxLag: time.Second}
	heard = func() string {
		t.Helper()
		changes, err := feed.Read(t.Context(), follower)
		testbed.Must(t, err)
		if follower.Position = changes.Position; changes.Everything {
			return "everything"
		}
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(changes.Keys))), " ")
	}
	testbed.Equal(t, "the first read", heard(), "everything")
	return heard
}

func TestEachScopeHearsOfTheRowsThatItSees(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, addresses storage.Addresses, exec func(string)) {
		c := lab.Open(t, addresses).Catalog
		name := catalog.NewScopeName()
		shared, private, other := follow(t, c.Shared()), follow(t, c.Private(name)), follow(t, c.Private(catalog.NewScopeName()))

		exec(`UPDATE stampede.items SET price_cents = 5, version = version + 1 WHERE id = 7 AND scope = ''`)
		exec(`UPDATE stampede.variants SET stock = 0 WHERE item_id = 100001`)
		exec(`DELETE FROM stampede.reviews WHERE item_id = 100002`)
		exec(`UPDATE stampede.attributes SET item_id = 100004, n = 999 WHERE item_id = 100003 AND n = 1`)
		exec(`INSERT INTO stampede.discounts VALUES (100005, 9, 'cents', 1)`)
		_, err := c.Private(name).Source(0).Save(t.Context(), "8", &catalog.Item{PriceCents: 1})
		testbed.Must(t, err)
		const ofAll = "100001 100002 100003 100004 100005 7"
		testbed.Equal(t, "the catalogue heard", shared(), ofAll)
		testbed.Equal(t, "the writer's scope heard", private(), ofAll+" 8")
		testbed.Equal(t, "another scope heard", other(), ofAll)
		testbed.Equal(t, "then the catalogue heard", shared(), "")

		// The end of a run with many rows costs the others nothing.
		for half := range 2 {
			exec(fmt.Sprintf(`INSERT INTO stampede.items (id, scope, version, name, price_cents)
				SELECT id, '%s', 1, '', 0 FROM stampede.items WHERE scope = '' AND id BETWEEN 10 AND 6000 AND id %% 2 = %d`, name, half))
		}
		testbed.Must(t, c.Private(name).Drop(t.Context()))
		testbed.Equal(t, "after a run the catalogue heard", shared(), "")

		exec(`UPDATE stampede.items SET price_cents = 1; UPDATE stampede.items SET price_cents = 2`)
		testbed.Equal(t, "after too many rows it heard", shared(), "everything")
	})
}

func TestTheEmbeddedFeedNoticesAMissingTrigger(t *testing.T) {
	t.Parallel()
	backends := lab.Open(t, storage.Addresses{})
	db, err := sql.Open("sqlite", backends.Addresses.EmbeddedDatabase)
	testbed.Must(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), `DROP TRIGGER reviews_update`)
	testbed.Must(t, err)
	_, err = backends.Catalog.Shared().Changes().Read(t.Context(), cache.Follower{})
	testbed.Contains(t, fmt.Sprint(err), "changes may go unseen")
}

func TestACatalogueOfSchema1OpensWhole(t *testing.T) {
	script, err := os.ReadFile("migrations/1.sql")
	testbed.Must(t, err)
	sum := sha256.Sum256([]byte(strings.ReplaceAll(string(script), "\r", "")))
	testbed.Equal(t, "the released migration's checksum", fmt.Sprintf("%x", sum[:8]), "3982d7ed74a1cb19")

	onBothDatabases(t, func(t *testing.T, addresses storage.Addresses, exec func(string)) {
		exec(`CREATE TABLE stampede.catalogue (id TEXT NOT NULL, schema_version INTEGER NOT NULL);
			INSERT INTO stampede.catalogue VALUES ('released', 1);` + string(script) + `
			UPDATE stampede.items SET price_cents = 120, version = 5 WHERE id = 3;
			UPDATE stampede.items SET deleted = TRUE WHERE id = 4`)
		lab.Open(t, addresses) // the second start finds nothing to do
		c := lab.Open(t, addresses).Catalog
		testbed.Equal(t, "the id", c.ID, "released")
		keys, err := c.Keys(t.Context())
		testbed.Must(t, err)
		testbed.Equal(t, "items", len(keys), catalog.SmallItems+catalog.LargeItems-1)
		changed, err := c.Shared().Source(0).Load(t.Context(), "3")
		testbed.Must(t, err)
		testbed.Equal(t, "a changed item", [2]int64{changed.Version, changed.PriceCents}, [2]int64{5, 120})
		large, err := c.Shared().Source(0).Load(t.Context(), catalog.Key(catalog.FirstLargeID))
		testbed.Must(t, err)
		testbed.Equal(t, "a large item's parts", len(large.Variants)+len(large.Reviews)+len(large.Attributes)+len(large.Discounts), 903)

		heard := follow(t, c.Shared())
		exec(`UPDATE stampede.items SET price_cents = 5 WHERE id = 3`)
		testbed.Equal(t, "it heard", heard(), "3")
	})
}
