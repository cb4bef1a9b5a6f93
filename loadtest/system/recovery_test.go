//go:build unix

package system

import (
	"fmt"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
)

// ownPostgres starts a server that no other test shares, so that it can be restarted.
func ownPostgres(t *testing.T) (address string, restart func() error) {
	testbed.Postgres(t) // skips where there is none
	cmd := exec.CommandContext(t.Context(), "../../scripts/with-servers",
		"sh", "-c", `echo "ready $STAMPEDE_TEST_POSTGRES $STAMPEDE_TEST_RESTART_POSTGRES"; exec cat`)
	_, err := cmd.StdinPipe() // cat, and so the server, ends with this process
	testbed.Must(t, err)
	found := start(t, cmd).await(`ready (\S+) (.+)\n`)
	return found[1], func() error { return exec.CommandContext(t.Context(), found[2]).Run() }
}

func TestTheServiceRecoversFromRestartsUnderLoad(t *testing.T) {
	t.Parallel()
	postgres, restartPostgres := ownPostgres(t)
	redis := testbed.Redis(t)
	urls := serve(t, storage.Addresses{Postgres: postgres, Redis: "redis://" + redis.Addr}, 2, "--ttl", "1h", "--load-time", "0").URLs()
	load := startTraffic(t, "hybrid", urls, 1, 2*time.Millisecond)
	load.awaitHealth(t)

	id := hotKeys
	for server, restart := range map[string]func() error{
		"Postgres": restartPostgres,
		"Redis":    func() error { return redis.Restart(t.Context()) },
	} {
		t.Log("restarting", server)
		testbed.Must(t, restart())
		load.awaitHealth(t)
		for _, profile := range cache.Profiles() {
			id++
			item := fmt.Sprintf("/%s/%d", profile.Strategy, id)
			testbed.Eventually(t, item+" takes a write", func() bool {
				reply, _ := testbed.Send(t.Context(), "PUT", urls[0]+item, newPrice)
				return reply.OK()
			})
			if profile.Strategy != cache.Direct {
				awaitHit(t, urls[1]+item)
				testbed.Equal(t, "the price of "+item, testbed.Get(t, urls[1]+item).PriceCents, 120)
			}
		}
	}
	load.stop()
	testbed.Equal(t, "outdated reads", load.checker.Outdated, 0)
}

func TestAKilledInstanceFreesItsLocks(t *testing.T) {
	t.Parallel()
	backends := lab.Real(t)
	holder, other := serve(t, backends, 1, "--load-time", "1m")[0], serve(t, backends, 1, "--load-time", "0")[0]
	var locking []string
	for _, profile := range cache.Profiles() {
		if strategy := string(profile.Strategy); profile.Promises(cache.OneLoadPerFleet) {
			locking = append(locking, strategy)
			go func() { _, _ = testbed.Send(t.Context(), "GET", holder.URL+"/"+strategy, "") }()
			testbed.Eventually(t, strategy+" holds its lock", func() bool { return loadsOf(t, holder.URL, strategy) == 1 })
		}
	}
	testbed.Must(t, holder.Kill())
	for _, strategy := range locking {
		testbed.Equal(t, strategy+" on the other instance", testbed.Get(t, other.URL+"/"+strategy).Cache(), "miss")
	}
}

func TestWriteBehindIsDrainedAtSIGTERMAfterPostgresFailed(t *testing.T) {
	t.Parallel()
	const writes = 20
	backends := lab.Real(t)
	postgres, link := behindProxy(t, backends.Postgres)
	// A write is merged into the cached item, which the warm-up provides.
	server, base := startServer(t, "--postgres", postgres, "--redis", backends.Redis, "--ttl", "1h", "--load-time", "0", "--warm", fmt.Sprint(writes))

	link.Set(proxy.Link{Cut: true})
	testbed.Expect(t, 503, "GET", base+"/readyz", "")
	testbed.Expect(t, 200, "GET", base+"/healthz", "")
	testbed.Equal(t, "a direct write is committed", testbed.Expect(t, 503, "PUT", base+"/direct/1", newPrice).Committed, false)
	for id := 1; id <= writes; id++ {
		testbed.Expect(t, 202, "PUT", fmt.Sprint(base, "/write-behind/", id), newPrice)
	}
	server.await("accepted writes still wait")

	testbed.Must(t, server.signal(syscall.SIGTERM))
	testbed.Eventually(t, "it takes no more requests", func() bool {
		_, err := testbed.Send(t.Context(), "GET", base+"/healthz", "")
		return err != nil
	})
	link.Set(proxy.Link{})
	server.exits(0)
	testbed.Equal(t, "writes in the database", query(t, backends.Postgres, "SELECT count(*) FROM stampede.items WHERE version = 2 AND price_cents = 120"), writes)
}
