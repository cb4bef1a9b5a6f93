//go:build unix

package system

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/internal/redisserver"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/catalog"
)

const newPrice = `{"price_cents": 120}`

// query returns the one number that a query gives.
func query(t *testing.T, postgres, text string) (n int64) {
	t.Helper()
	db, err := sql.Open("postgres", postgres)
	testbed.Must(t, err)
	defer db.Close()
	testbed.Must(t, db.QueryRowContext(t.Context(), text).Scan(&n))
	return n
}

func TestInstancesThatStartTogetherSeedOnce(t *testing.T) {
	t.Parallel()
	backends := lab.Real(t)
	for _, url := range serve(t, backends, 4).URLs() {
		testbed.Expect(t, 200, "GET", url+"/readyz", "")
	}
	for table, rows := range map[string]int64{"catalogue": 1, "items": catalog.SmallItems + catalog.LargeItems, "reviews": 300 * catalog.LargeItems} {
		testbed.Equal(t, "rows in "+table, query(t, backends.Postgres, "SELECT count(*) FROM stampede."+table), rows)
	}
}

func TestAWriteOnOneInstanceIsSeenOnAnother(t *testing.T) {
	t.Parallel()
	lab.OnBoth(t, func(t *testing.T, addresses storage.Addresses) {
		if addresses.Redis == "" {
			redis, err := redisserver.StartEmbedded()
			testbed.Must(t, err)
			t.Cleanup(func() { testbed.Must(t, redis.Close()) })
			addresses = storage.Addresses{EmbeddedRedis: redis.Addr(), EmbeddedDatabase: filepath.Join(t.TempDir(), "catalogue.db")}
		}
		var urls []string
		for range 2 {
			urls = append(urls, serve(t, addresses, 1, "--ttl", "1h", "--load-time", "0")[0].URL)
		}
		for _, item := range []string{"/hybrid/1", "/hybrid/100001", "/coherent/2"} {
			for round := range 4 {
				writer, reader := urls[round%2]+item, urls[1-round%2]+item
				awaitHit(t, reader)
				written := testbed.Expect(t, 200, "PUT", writer, newPrice)
				testbed.Equal(t, "the next read of "+item, testbed.Get(t, reader).Body, written.Body)
			}
			testbed.Expect(t, 204, "DELETE", urls[1]+item, "")
			testbed.Expect(t, 404, "GET", urls[0]+item, "")
		}
	})
}

func awaitHit(t *testing.T, url string) {
	t.Helper()
	testbed.Eventually(t, url+" is a hit", func() bool {
		reply, _ := testbed.Send(t.Context(), "GET", url, "")
		return reply.Cache() == "hit"
	})
}

func TestSIGTERMLetsOpenRequestsFinish(t *testing.T) {
	t.Parallel()
	server, url := startServer(t, "--load-time", "1s")
	testbed.Contains(t, server.output(), "Redis: embedded, database: embedded")
	answered := make(chan testbed.Reply, 1)
	go func() {
		reply, _ := testbed.Send(t.Context(), "GET", url+"/simple", "")
		answered <- reply
	}()
	testbed.Eventually(t, "the load has begun", func() bool { return loadsOf(t, url, "simple") == 1 })
	testbed.Must(t, server.signal(syscall.SIGTERM))
	server.exits(0)
	testbed.Equal(t, "the open request's status", (<-answered).Status, 201)
	testbed.Equal(t, "files left behind", fmt.Sprint(filesIn(t, server.Dir)), "[]")
}

// Each scan offers at least ten times what fits.
func TestMemoryStaysWithinItsBound(t *testing.T) {
	t.Parallel()
	const limit, besides = 1 << 20, 7 << 20
	backends := lab.Real(t)
	for name, scan := range map[string]struct {
		strategies          []string
		first, count, reads int
		status              int
	}{
		"endless ids":   {[]string{"coherent"}, 1e12, 35_000, 1, 404},
		"large objects": {[]string{"memory", "hybrid", "layered", "coherent"}, catalog.FirstLargeID, 50, 2, 200},
	} {
		t.Run(name, func(t *testing.T) {
			url := serve(t, backends, 1, "--memory-mb", "1", "--ttl", "1h", "--load-time", "0")[0].URL
			for _, strategy := range scan.strategies {
				var reading errgroup.Group
				reading.SetLimit(min(1+scan.count/100, 16))
				for i := range scan.count * scan.reads {
					reading.Go(func() error {
						reply, err := testbed.Send(t.Context(), "GET", fmt.Sprintf("%s/%s/%d", url, strategy, scan.first+i/scan.reads), "")
						if err == nil && reply.Status/100 != scan.status/100 {
							err = fmt.Errorf("%s answered %d: %s", strategy, reply.Status, reply.Body)
						}
						return err
					})
				}
				testbed.Must(t, reading.Wait())
			}
			// The collector aims at twice the live heap.
			live := testbed.Metrics(t, url)["go_memstats_next_gc_bytes"] / 2
			t.Logf("live heap: %.1f MiB", live/(1<<20))
			if bound := float64(besides + len(scan.strategies)*limit); live == 0 || live > bound {
				t.Errorf("the live heap is %.0f bytes, want at most %.0f", live, bound)
			}
		})
	}
}

func TestPasswordsAreNeverShown(t *testing.T) {
	t.Parallel()
	postgres := strings.Replace(testbed.Postgres(t), "@", ":"+secret+"@", 1)
	redis := testbed.Redis(t, "requirepass "+secret)
	flags := []string{"--postgres", postgres, "--redis", "redis://:" + secret + "@" + redis.Addr, "--load-time", "0"}

	attack := command(t, stampede(t), append([]string{"attack", "simple", "--duration", "200ms"}, flags...)...)
	keepsSecret(t, "attack", succeed(t, attack))
	filesKeepSecret(t, attack.Dir)

	server, url := startServer(t, flags...)
	awaitHit(t, url+"/simple")
	for _, path := range []string{"/", "/readyz", "/metrics", "/lab/info"} {
		keepsSecret(t, path, testbed.Get(t, url+path).Body)
	}
	redis.Kill()
	keepsSecret(t, "an error", testbed.Expect(t, 503, "PUT", url+"/simple/1", newPrice).Body)
	testbed.Equal(t, "a read without Redis", testbed.Get(t, url+"/simple").Cache(), "bypass")
	keepsSecret(t, "the log", server.output())
}
