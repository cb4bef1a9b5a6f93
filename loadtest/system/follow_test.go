//go:build unix

package system

import (
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/storage"
)

func TestCoherentSeesAnUpdateFromPsql(t *testing.T) {
	t.Parallel()
	backends := lab.Real(t)
	urls := serve(t, backends, 2, "--ttl", "1h", "--load-time", "0").URLs()
	for _, url := range urls {
		awaitHit(t, url+"/coherent/7")
		awaitHit(t, url+"/leased/7")
	}
	succeed(t, command(t, testbed.PostgresProgram(t, "psql"), backends.Postgres,
		"-c", "UPDATE stampede.items SET price_cents = 5, version = version + 1 WHERE id = 7 AND scope = ''",
		"-c", "SELECT stampede.pgwatch_sync()"))
	for _, url := range urls {
		reply := testbed.Get(t, url+"/coherent/7")
		testbed.Equal(t, "coherent has the new price, or says that it may not", reply.PriceCents == 5 || reply.Cache() == "stale", true)
		testbed.Equal(t, "leased has the new price", testbed.Get(t, url+"/leased/7").PriceCents == 5, false)
	}
}

func TestOutsideWritesOutdateAllButCoherent(t *testing.T) {
	t.Parallel()
	lab.OnBoth(t, func(t *testing.T, backends storage.Addresses) {
		measured, _ := saved(t, "attack", "leased", "coherent", "--redis", backends.Redis, "--postgres", backends.Postgres,
			"--outside-writes", "10%", "--rate", "50", "--duration", "4s", "--ttl", "1h", "--load-time", "0")
		leased, coherent := measured.Arms[0].Totals, measured.Arms[1].Totals
		testbed.Equal(t, "leased missed a write for over 2 s", *leased.OutdatedReads > leased.BrieflyOutdated, true)
		testbed.Equal(t, "coherent missed one for over 2 s", *coherent.OutdatedReads-coherent.BrieflyOutdated > coherent.Outcomes["stale"], false)
		testbed.Equal(t, "coherent loaded again", *coherent.OriginLoads > 1, true)
	})
}
