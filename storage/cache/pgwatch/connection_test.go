package pgwatch_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/lib/pq"
	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache/pgwatch"
)

func TestDriversAndPgBouncer(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		driver, options string
		pooled          bool
	}{
		{"pgx", "", false},
		{"postgres", "", true},
		{"pgx", "&default_query_exec_mode=exec", true},
		{"pgx", "&default_query_exec_mode=simple_protocol", true},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			r := bareRig(t, productsSQL)
			address := r.url
			if c.pooled {
				address = testbed.PgBouncer(t, address)
			}
			var fleets []*rig
			for i := range 4 {
				db, err := sql.Open(c.driver, address+c.options)
				testbed.Must(t, err)
				defer db.Close()
				testbed.Must(t, pgwatch.Install(t.Context(), db, products))
				fleets = append(fleets, r.fleet("fleet's $1 "+strconv.Itoa(i), db, products))
			}
			readAll := func(want string) {
				var reads errgroup.Group
				for _, fleet := range fleets {
					reads.Go(func() error {
						if got, err := fleet.read(); err != nil || got != want {
							return errors.Join(err, fmt.Errorf("heard %q, want %q", got, want))
						}
						return nil
					})
				}
				testbed.Must(t, reads.Wait())
			}
			for id := 1; id <= 10; id++ {
				r.exec(`DELETE FROM products WHERE id = ` + strconv.Itoa(id))
				readAll(strconv.Itoa(id))
			}
			ended := fleets[0].startSync()
			testbed.Eventually(t, "sync returns", func() bool { readAll(""); return ended() })
			testbed.Must(t, pgwatch.Uninstall(t.Context(), fleets[0].db, products))
		})
	}
}

func TestAnIdleReadWritesNothing(t *testing.T) {
	r := newRig(t, productsSQL, products)
	// A lock in SHARE mode would hold up any write to these tables.
	defer r.begin(`LOCK pgwatch_changes, pgwatch_fleets IN SHARE MODE`).Rollback() //nolint:errcheck // it wrote nothing
	for range 10 {
		r.wantChanges("")
	}
}

func TestFeedsShareOneConnectionThatAFullPoolCannotTake(t *testing.T) {
	r := newRig(t, productsSQL, products)
	r.db.SetMaxOpenConns(2)
	other := r.fleet("other", r.db, products)
	r.exec(`DELETE FROM products WHERE id = 1`)
	load := r.begin(`SELECT`)
	r.wantChanges("1")
	other.wantChanges("1")
	testbed.Must(t, load.Rollback())
	testbed.Eventually(t, "the connection is given back", func() bool { return r.db.Stats().InUse == 0 })
}

func TestThePoolsOnlyConnectionIsNotKept(t *testing.T) {
	r := newRig(t, productsSQL, products)
	single := testbed.SQL(t, r.url)
	single.SetMaxOpenConns(1)
	r.fleet("single", single, products)
	if single.Stats().InUse != 0 {
		t.Fatal("the feed kept it")
	}
}

func TestAFrozenServerHoldsNoReadPastItsContext(t *testing.T) {
	r := newRig(t, productsSQL, products)
	link := proxy.New()
	defer link.Close()
	address, err := url.Parse(r.url)
	testbed.Must(t, err)
	address.Host = link.Route(address.Host)
	far := r.fleet("far", testbed.SQL(t, address.String()), products)

	link.Set(proxy.Link{Frozen: true})
	r.exec(`DELETE FROM products WHERE id = 1`)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := far.feed.Read(ctx, far.follower); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, want the context's error", err)
	}
	far.wantError("no answer from Postgres")
	link.Set(proxy.Link{})
	far.wantChanges("1")
}
