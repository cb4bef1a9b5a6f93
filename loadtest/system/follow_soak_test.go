//go:build linux && soak

package system

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

// followBound is how long after a commit coherent may serve the older row as fresh.
const followBound = 2 * time.Second

// followed is instances whose TTL hides nothing, and a way into their database.
type followed struct {
	t    *testing.T
	urls []string
	db   *sql.DB
}

func startFollowed(t *testing.T, count int) followed {
	backends := lab.Real(t)
	return followed{t, serve(t, backends, count, "--ttl", "1h", "--load-time", "0").URLs(), testbed.SQL(t, backends.Postgres)}
}

func raise(ctx context.Context, db *sql.DB, id int64) (version int64, err error) {
	err = db.QueryRowContext(ctx, fmt.Sprintf(`UPDATE stampede.items SET version = version + 1 WHERE id = %d AND scope = '' RETURNING version`, id)).Scan(&version)
	return version, err
}

// lag caches item 1 everywhere and runs commit, which must raise its version. It
// returns how long after that the last read began that got the older one as fresh.
func (f followed) lag(commit func()) time.Duration {
	var old int64
	for _, url := range f.urls {
		awaitHit(f.t, url+"/coherent/1")
		old = testbed.Get(f.t, url+"/coherent/1").Version
	}
	commit()
	committed, lags := time.Now(), make([]time.Duration, len(f.urls))
	var readers errgroup.Group
	for i, url := range f.urls {
		readers.Go(func() error {
			for ; time.Since(committed) < 5*followBound; time.Sleep(time.Millisecond) {
				sent := time.Since(committed)
				reply, err := testbed.Send(f.t.Context(), "GET", url+"/coherent/1", "")
				if err != nil || reply.Version > old {
					return err
				}
				if reply.OK() && reply.Cache() != "stale" {
					lags[i] = sent
				}
			}
			return fmt.Errorf("%s never saw the change", url)
		})
	}
	testbed.Must(f.t, readers.Wait())
	return slices.Max(lags)
}

// changeOthers commits changes to the other items, one row each, until it is stopped.
func (f followed) changeOthers(perSecond int) (stop func() (achieved float64)) {
	const writers = 8
	f.db.SetMaxIdleConns(writers + 1)
	var stopped atomic.Bool
	var next atomic.Int64
	var group errgroup.Group
	began := time.Now()
	for range min(writers, perSecond) {
		group.Go(func() error {
			for !stopped.Load() {
				n := next.Add(1)
				time.Sleep(time.Until(began.Add(time.Duration(n) * time.Second / time.Duration(perSecond))))
				// The disk is not what is being measured.
				if _, err := f.db.ExecContext(f.t.Context(), fmt.Sprintf(`SET LOCAL synchronous_commit = off;
					UPDATE stampede.items SET version = version + 1 WHERE id = %d AND scope = ''`, 2+n%9999)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return func() float64 {
		stopped.Store(true)
		testbed.Must(f.t, group.Wait())
		return float64(next.Load()) / time.Since(began).Seconds()
	}
}

func TestSoakFollowLag(t *testing.T) {
	const commits = 300
	f := startFollowed(t, 3)
	for _, perSecond := range []int{0, 2000} {
		stop := f.changeOthers(perSecond)
		lags := make([]time.Duration, commits)
		for i := range lags {
			time.Sleep(rand.N(20 * time.Millisecond)) // so that commits do not keep step with the relay
			lags[i] = f.lag(func() {
				_, err := raise(t.Context(), f.db, 1)
				testbed.Must(t, err)
			})
		}
		achieved := stop()
		slices.Sort(lags)
		p99 := lags[commits*99/100-1]
		t.Logf("beside %.0f changes a second: lag p50 %v, p99 %v, most %v", achieved, lags[commits/2], p99, lags[commits-1])
		if p99 >= 50*time.Millisecond || achieved < 0.98*float64(perSecond) {
			t.Errorf("the target is a p99 under 50 ms at %d changes a second", perSecond)
		}
	}
}

func TestSoakFollowAMillionRows(t *testing.T) {
	f := startFollowed(t, 3)
	exec := func(statement string) {
		_, err := f.db.ExecContext(t.Context(), statement)
		testbed.Must(t, err)
	}
	resident := func() (bytes float64) {
		for _, url := range f.urls {
			bytes = max(bytes, testbed.Metrics(t, url)[residentMemory])
		}
		return bytes
	}
	before := resident()
	exec(`INSERT INTO stampede.items (id, version, name, price_cents) SELECT 1000000 + n, 1, '', 0 FROM generate_series(1, 1000000) n`)
	exec(`SELECT stampede.pgwatch_sync()`)
	lag := f.lag(func() { exec(`UPDATE stampede.items SET version = version + 1`) })
	after := resident()
	t.Logf("seen after %v; the largest instance went from %.0f to %.0f MB", lag, before/1e6, after/1e6)
	if lag >= followBound || after > before+8e6 {
		t.Error("want it seen within the bound, in flat memory")
	}
}

func TestSoakFollowIdleCost(t *testing.T) {
	const window = 5 * time.Second
	for _, count := range []int{1, 7} {
		t.Run(fmt.Sprint(count, " instances"), func(t *testing.T) {
			f := startFollowed(t, count)
			time.Sleep(time.Second)
			before, used := f.backendTimes(), time.Duration(0)
			time.Sleep(window)
			for pid, spent := range f.backendTimes() {
				used += spent - before[pid]
			}
			share := used.Seconds() / window.Seconds()
			t.Logf("Postgres spends %.2f%% of a core", 100*share)
			if share == 0 || share >= 0.02 {
				t.Error("the target is some work, and under 2%")
			}
		})
	}
}

// backendTimes returns the CPU time of each process of Postgres that serves the instances.
func (f followed) backendTimes() map[int]time.Duration {
	rows, err := f.db.QueryContext(f.t.Context(), `SELECT pid FROM pg_stat_activity
		WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()`)
	testbed.Must(f.t, err)
	defer rows.Close()
	times := map[int]time.Duration{}
	for rows.Next() {
		var pid int
		var spent time.Duration
		testbed.Must(f.t, rows.Scan(&pid))
		_, err := fmt.Sscan(readFile(f.t, fmt.Sprintf("/proc/%d/schedstat", pid)), &spent)
		testbed.Must(f.t, err)
		times[pid] = spent
	}
	testbed.Must(f.t, rows.Err())
	return times
}

// Leased loads a key once per TTL for the whole fleet, which is the least that
// a strategy can do if only its TTL bounds how long it is wrong.
func TestSoakFollowSavesLoads(t *testing.T) {
	urls, workload := startFollowed(t, 3).urls, run.DefaultWorkload()
	workload.Rate, workload.Duration, workload.Keys, workload.Zipf, workload.OutsideWrites = 1000, 2*time.Minute, 10_000, 1, 0.01
	plan := func(strategy cache.Strategy, ttl time.Duration) attack.Plan {
		settings := run.DefaultSettings()
		settings.TTL, settings.LoadTime = ttl, 0
		return attack.Plan{Target: attack.NewStrategy(attack.Setup{Strategy: strategy, Settings: settings, Instances: urls}), Workload: workload}
	}
	arms, err := attack.SideBySide(t.Context(), plan(cache.Coherent, time.Hour), plan(cache.Leased, followBound))
	testbed.Must(t, err)
	var loads [2]float64
	for i, arm := range arms {
		for _, bucket := range arm.Buckets {
			if bucket.Start() >= time.Minute {
				loads[i] += float64(bucket.Loads)
			}
		}
		t.Logf("%s: %.0f loads in the second minute; %.0f req/s; the oldest outdated read was %.0f ms old", arm.Name, loads[i], arm.Totals.Rate, arm.Totals.OutdatedAgeMS)
		if arm.Totals.Rate < 0.99*workload.Rate {
			t.Errorf("%s did not answer the whole load", arm.Name)
		}
	}
	t.Logf("coherent makes 1/%.1f of the loads", loads[1]/loads[0])
	if loads[1] < 8*loads[0] {
		t.Error("the target is an eighth")
	}
}
