//go:build unix

package system

import (
	"fmt"
	"net/url"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

func TestThroughPgBouncerAsARoleThatOnlyOwnsItsSchema(t *testing.T) {
	t.Parallel()
	admin := testbed.Postgres(t)
	role, asRole := testbed.Role(t, admin)
	backends := storage.Addresses{Postgres: testbed.PgBouncer(t, asRole), Redis: "redis://" + testbed.Redis(t).Addr}
	remedy := "CREATE SCHEMA stampede AUTHORIZATION " + role
	_, err := storage.Open(t.Context(), backends)
	testbed.Contains(t, fmt.Sprint(err), remedy)
	_, err = testbed.SQL(t, admin).ExecContext(t.Context(), remedy)
	testbed.Must(t, err)

	urls := serve(t, backends, 2, "--load-time", "0").URLs()
	var clients errgroup.Group
	for i, profile := range cache.Profiles() {
		clients.Go(func() error {
			for step, method := range []string{"GET", "PUT", "GET", "PUT", "DELETE"} {
				for _, id := range []int{1 + i, catalog.FirstLargeID + i} {
					item := fmt.Sprintf("%s/%s/%d", urls[step%2], profile.Strategy, id)
					if reply, err := testbed.Send(t.Context(), method, item, newPrice); err != nil || !reply.OK() {
						return fmt.Errorf("%s %s: %d %s (%w)", method, item, reply.Status, reply.Body, err)
					}
				}
			}
			return nil
		})
	}
	testbed.Must(t, clients.Wait())
	testbed.Eventually(t, "every delete has arrived", func() bool {
		return query(t, admin, "SELECT count(*) FROM stampede.items WHERE deleted") == int64(2*len(cache.Profiles()))
	})
}

// behindProxy returns a database's URL through a link that the test controls.
func behindProxy(t *testing.T, address string) (string, *proxy.Proxy) {
	link := proxy.New()
	t.Cleanup(link.Close)
	routed, err := url.Parse(address)
	testbed.Must(t, err)
	routed.Host = link.Route(routed.Host)
	return routed.String(), link
}

func TestServeEndsWhilePostgresIsFrozen(t *testing.T) {
	t.Parallel()
	for _, signals := range []int{1, 2} {
		t.Run(fmt.Sprint(signals, " signals"), func(t *testing.T) {
			t.Parallel()
			postgres, link := behindProxy(t, testbed.Postgres(t))
			server, base := startServer(t, "--postgres", postgres, "--load-time", "0")
			link.Set(proxy.Link{Frozen: true})
			for _, strategy := range []string{"simple", "coherent"} {
				go func() { _, _ = testbed.Send(t.Context(), "PUT", base+"/"+strategy+"/2", newPrice) }()
				go func() { _, _ = testbed.Send(t.Context(), "GET", base+"/"+strategy, "") }()
				testbed.Eventually(t, "a load hangs", func() bool { return loadsOf(t, base, strategy) > 0 })
			}
			testbed.Must(t, server.signal(syscall.SIGTERM))
			if signals == 1 {
				testbed.Eventually(t, "it exits", func() bool { return !server.running() })
				return
			}
			server.diesOfAnotherSignal()
		})
	}
}

// diesOfAnotherSignal repeats the signal, because two that arrive together count as one.
func (p *process) diesOfAnotherSignal() {
	testbed.Eventually(p.t, "a second signal ends it", func() bool { return p.signal(syscall.SIGTERM) != nil || !p.running() })
	<-p.ended
	testbed.Equal(p.t, "how it ended", p.ProcessState.String(), "signal: terminated")
}

// attackUntilFrozen starts an attack, and freezes Postgres once that has written to it.
func attackUntilFrozen(t *testing.T) (attack *process, out string) {
	direct := testbed.Postgres(t)
	postgres, link := behindProxy(t, direct)
	out = t.TempDir()
	lab.Open(t, storage.Addresses{Postgres: direct})
	attack = start(t, command(t, stampede(t), "attack", "simple", "coherent", "--postgres", postgres,
		"--duration", "3s", "--rate", "20", "--writes", "50%", "--load-time", "0", "--out", out))
	testbed.Eventually(t, "the run writes", func() bool { return query(t, direct, "SELECT count(*) FROM stampede.items WHERE scope <> ''") > 0 })
	link.Set(proxy.Link{Frozen: true})
	return attack, out
}

func TestAttackEndsAndSavesWhilePostgresIsFrozen(t *testing.T) {
	t.Parallel()
	attack, out := attackUntilFrozen(t)
	testbed.Eventually(t, "it exits", func() bool { return !attack.running() })
	t.Log(attack.output())
	testbed.Equal(t, "arms saved", len(open(t, out).Arms), 2)
}

func TestASecondSignalEndsAttackWhilePostgresIsFrozen(t *testing.T) {
	t.Parallel()
	attack, _ := attackUntilFrozen(t)
	testbed.Must(t, attack.signal(syscall.SIGTERM))
	attack.diesOfAnotherSignal()
}
