//go:build soak

package pgwatch_test

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache/internal/writelog"
	"github.com/stampede/stampede/storage/cache/pgwatch"
)

// writeLoad is one way of writing to a followed table.
type writeLoad struct {
	table             pgwatch.Table
	synchronousCommit string
	unread            bool // no follower reads the log
	target            float64
}

func TestSoakSingleRowUpdatesKeepTheirSpeed(t *testing.T) {
	for name, load := range map[string]writeLoad{
		"by column":                    {table: products, synchronousCommit: "on", target: 0.8},
		"with no follower":             {table: products, synchronousCommit: "on", unread: true},
		"by expression":                {table: pgwatch.Table{Name: "products", KeyExpr: "'product:' || id"}, synchronousCommit: "on"},
		"without waiting for the disk": {table: products, synchronousCommit: "off"},
	} {
		for _, clients := range []int{1, 4} {
			t.Run(fmt.Sprintf("%s, %d clients", name, clients), func(t *testing.T) {
				if load.shareKept(t, clients) < load.target {
					t.Errorf("the target is %.0f%%", 100*load.target)
				}
			})
		}
	}
}

// shareKept follows a table and leaves it in turns, so that the machine's drift
// hits both alike. It logs and returns the median round's ratio of their speeds.
func (load writeLoad) shareKept(t *testing.T, clients int) float64 {
	const rounds = 25
	url := testbed.Postgres(t) + "&options=-csynchronous_commit%3D" + load.synchronousCommit
	r := &rig{t: t, url: url, db: testbed.SQL(t, url)}
	r.exec(`CREATE TABLE products (id bigint PRIMARY KEY, price bigint NOT NULL DEFAULT 0); INSERT INTO products SELECT generate_series(1, 100000)`)
	r.exec(`VACUUM ANALYZE products`)
	// A second table keeps the log from one round to the next, so that writers pay for sweeping it.
	r.exec(`CREATE TABLE others (id bigint)`)
	testbed.Must(t, pgwatch.Install(t.Context(), r.db, pgwatch.Table{Name: "others", Key: "id"}))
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
	var speeds, shares []float64
	for range rounds {
		plain := pgbench()
		testbed.Must(t, pgwatch.Install(t.Context(), r.db, load.table))
		stop := func() error { return nil }
		if !load.unread {
			stop = r.fleet("shop", r.db, load.table).poll()
		}
		followed := pgbench()
		testbed.Must(t, stop())
		testbed.Must(t, pgwatch.Uninstall(t.Context(), r.db, load.table))
		speeds, shares = append(speeds, plain), append(shares, followed/plain)
	}
	slices.Sort(speeds)
	slices.Sort(shares)
	t.Logf("%.0f updates a second keep %.1f%% of their speed; the middle half of the rounds, %.0f to %.0f%%",
		speeds[rounds/2], 100*shares[rounds/2], 100*shares[rounds/4], 100*shares[rounds*3/4])
	return shares[rounds/2]
}

// poll reads as often as a relay does, until it is stopped.
func (r *rig) poll() (stop func() error) {
	result := make(chan error)
	go func() {
		var failure error
		for next := time.Now(); ; {
			select {
			case result <- failure:
				return
			case <-time.After(time.Until(next)):
			}
			began := time.Now()
			r.follower.Heard = r.follower.Position
			changes, err := r.feed.Read(r.t.Context(), r.follower)
			if changes.Everything {
				err = errors.New("the follower lost its place")
			}
			r.follower.Position, failure = changes.Position, errors.Join(failure, err)
			next = began.Add(writelog.Progress{Batch: len(changes.Keys)}.PollEvery())
		}
	}()
	return func() error { return <-result }
}
