package pgwatch_test

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/internal/testbed"
)

// ring is the number of the log's slots. About half of them are in use.
const ring = 128 * 251

// updates is one statement that commits count updates, each by itself.
func updates(count int) string {
	return fmt.Sprintf(`DO $$ BEGIN FOR i IN 1..%d LOOP
		SET LOCAL synchronous_commit = off; UPDATE products SET price = i WHERE id = 1; COMMIT;
	END LOOP; END $$`, count)
}

// serializableRig has the writers that are most easily made to fail.
func serializableRig(t *testing.T) *rig {
	t.Parallel()
	return rigAt(t, testbed.Postgres(t)+"&default_transaction_isolation=serializable", productsSQL, products)
}

func TestTheLogStaysBoundedWithNoFollower(t *testing.T) {
	r := serializableRig(t)
	r.exec(`CREATE PUBLICATION all_tables FOR ALL TABLES`) // it refuses to delete from a logged table with no key
	r.exec(`UPDATE products SET price = 1 WHERE id = 2`)
	r.exec(updates(ring + 1000))
	if rows := r.number(`SELECT count(*) FROM pgwatch_changes`); rows > 17_000 {
		t.Fatalf("the log has %d rows", rows)
	}
	r.wantChanges(everything) // and not just key 1
	r.after(`DELETE FROM products WHERE id = 3`, "3")
}

// skipTo moves the ring on to just before a slot.
func (r *rig) skipTo(slot int) {
	r.exec(fmt.Sprintf(`SELECT setval('pgwatch_slots', %d, false)`, slot))
}

func TestASweepCostsNothingToAFleetThatKeepsUp(t *testing.T) {
	r := newRig(t, productsSQL, products)
	open := r.begin(`UPDATE products SET price = 1 WHERE id = 1`)
	r.after(`UPDATE products SET price = 1 WHERE id = 2`, "2")
	r.skipTo(ring / 2)
	r.after(`UPDATE products SET price = 1 WHERE id = 3`, "3")
	if r.number(`SELECT count(*) FROM pgwatch_changes WHERE '2' = ANY (changed)`) != 0 {
		t.Fatal("nothing was swept")
	}
	testbed.Must(t, open.Commit())
	r.wantChanges("1")
}

func TestASweepNeverHoldsUpOrFailsAWriter(t *testing.T) {
	r := newRig(t, productsSQL, products)
	r.exec(`UPDATE products SET price = 1 WHERE id = 1`)
	old := r.begin(`SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT FROM products`)

	// Three writers sweep the same stretch: one stays open, one finds the rows
	// locked, and one finds them gone though its snapshot has them.
	r.skipTo(ring / 2)
	open := r.begin(`UPDATE products SET price = 1 WHERE id = 2`)
	r.skipTo(ring / 2)
	r.exec(`UPDATE products SET price = 1 WHERE id = 3`)
	testbed.Must(t, open.Commit())
	r.skipTo(ring / 2)
	_, err := old.ExecContext(t.Context(), `UPDATE products SET price = 1 WHERE id = 4`)
	testbed.Must(t, err)
	testbed.Must(t, old.Commit())
	r.wantChanges(everything)
}

func TestSerializableWritersDoNotConflictOverTheLog(t *testing.T) {
	r := serializableRig(t)
	r.exec(updates(1000))
	r.skipTo(ring/2 - 1000)
	var writers errgroup.Group
	for w := range 4 {
		writers.Go(func() error {
			for i := range 500 {
				if _, err := r.db.ExecContext(t.Context(), `INSERT INTO products VALUES ($1)`, 100+w*1000+i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	for range 50 {
		_, err := r.read()
		testbed.Must(t, err)
	}
	testbed.Must(t, writers.Wait())
}
