//go:build soak

package pgwatch_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache/pgwatch"
)

func TestSoakSingleRowUpdatesKeepTheirSpeed(t *testing.T) {
	for _, clients := range []int{1, 4} {
		stock, diskless := shareKept(t, clients, "on"), shareKept(t, clients, "off")
		t.Logf("with %d clients, updates keep %.0f%% of their speed, and %.0f%% with synchronous_commit off", clients, 100*stock, 100*diskless)
		if stock < 0.8 {
			t.Error("the target is 80%")
		}
	}
}

// shareKept follows a table and leaves it in turns, so that the machine's drift
// hits both alike. It returns the median round's ratio of their speeds.
func shareKept(t *testing.T, clients int, synchronousCommit string) float64 {
	const rounds = 11
	url := testbed.Postgres(t) + "&options=-csynchronous_commit%3D" + synchronousCommit
	r := &rig{t: t, url: url, db: testbed.SQL(t, url)}
	r.exec(`CREATE TABLE products (id bigint PRIMARY KEY, price bigint NOT NULL DEFAULT 0); INSERT INTO products SELECT generate_series(1, 100000)`)
	r.exec(`VACUUM ANALYZE products`)
	pgbench := func() float64 {
		output, err := exec.CommandContext(t.Context(), testbed.PostgresProgram(t, "pgbench"), "-n", "-c"+strconv.Itoa(clients), "-j2", "-T2", "-ftestdata/update.sql", url).CombinedOutput()
		found := regexp.MustCompile(`tps = ([\d.]+)`).FindSubmatch(output)
		if err != nil || found == nil {
			t.Fatalf("pgbench: %v\n%s", err, output)
		}
		tps, err := strconv.ParseFloat(string(found[1]), 64)
		testbed.Must(t, err)
		return tps
	}
	pgbench() // to warm up
	var shares []float64
	for range rounds {
		plain := pgbench()
		testbed.Must(t, pgwatch.Install(t.Context(), r.db, products))
		stop := r.fleet("shop", r.db, products).poll()
		followed := pgbench()
		testbed.Must(t, stop())
		testbed.Must(t, pgwatch.Uninstall(t.Context(), r.db, products))
		t.Logf("%.0f updates a second, and %.0f when followed", plain, followed)
		shares = append(shares, followed/plain)
	}
	slices.Sort(shares)
	return shares[rounds/2]
}

// poll reads as often as a relay does, until it is stopped.
func (r *rig) poll() (stop func() error) {
	result := make(chan error)
	go func() {
		var failure error
		for {
			select {
			case result <- failure:
				return
			case <-time.After(20 * time.Millisecond):
				if _, err := r.read(); err != nil {
					failure = err
				}
			}
		}
	}()
	return func() error { return <-result }
}
