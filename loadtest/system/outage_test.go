//go:build unix

package system

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
)

// Each instance alone stays within the capacity, so only their sum can slow the loads.
func TestInstancesShareTheDatabasesCapacity(t *testing.T) {
	t.Parallel()
	measured, _ := saved(t, "attack", "direct", "--instances", "2", "--db-capacity", "10", "--rate", "18", "--load-time", "1s", "--duration", "3s")
	if arm := measured.Arms[0]; arm.Totals.Steady.P50MS < 1500 {
		t.Errorf("loads of 1 s took %v ms, with %d in flight at a capacity of 10", arm.Totals.Steady.P50MS, *arm.Totals.PeakLoads)
	}
	testbed.Contains(t, measured.Command, "--db-capacity 10")
}

func TestFaultsFromTheCommandLineAreNoFailures(t *testing.T) {
	t.Parallel()
	measured, _ := saved(t, "attack", "simple", "direct", "--instances", "2", "--rate", "40", "--duration", "4s", "--load-time", "0",
		"--fault", "redis-cut@500ms+1s", "--fault", "DB-Down @ 2s + 1s", "--fault", "cache-emptied@2s", "--fault", "instance-killed@2.5s")
	testbed.Contains(t, measured.Command, "--fault redis-cut@500ms+1s --fault db-down@2s+1s")
	simple, direct := measured.Arms[0], measured.Arms[1]
	for _, arm := range measured.Arms {
		testbed.Equal(t, arm.Name+"'s marks", len(arm.Marks), 4)
		testbed.Equal(t, arm.Name+"'s failures", fmt.Sprint(arm.Failures), "[]")
	}
	testbed.Equal(t, "reads went past the cut Redis", simple.Totals.Outcomes[run.Bypass] > 0, true)
	testbed.Equal(t, "the cause of the errors", direct.Totals.CommonestError(), "503 database: it is down, as this run asked")
}

func TestALoadMayWaitAtTheLimitInsteadOfBeingShed(t *testing.T) {
	t.Parallel()
	target := serve(t, storage.Addresses{}, 1, "--origin-limit", "1", "--load-time", "200ms")[0].URL
	args := []string{"attack", "direct", "--target", target, "--rate", "10", "--duration", "500ms"}
	shed, _ := saved(t, args...)
	testbed.Contains(t, shed.Arms[0].Totals.CommonestError(), "shed by the limit of 1")
	waited, _ := saved(t, append(args, "--origin-wait", "5s")...)
	testbed.Equal(t, "errors with a wait", waited.Arms[0].Totals.CommonestError(), "")
}

func TestBrokenRunsNameTheirCause(t *testing.T) {
	t.Parallel()
	doubtsOf := func(t *testing.T, args ...string) string {
		measured, _ := saved(t, append([]string{"attack", "simple", "--rate", "20", "--duration", "1s", "--load-time", "0"}, args...)...)
		return strings.Join(measured.Doubts(), "; ")
	}
	t.Run("two fleets", func(t *testing.T) {
		t.Parallel()
		one, other := serve(t, storage.Addresses{}, 1), serve(t, storage.Addresses{}, 1)
		testbed.Contains(t, doubtsOf(t, "--target", one[0].URL, "--target", other[0].URL), "not one fleet")
	})
	t.Run("a full Redis", func(t *testing.T) {
		t.Parallel()
		testbed.Contains(t, doubtsOf(t, "--redis", "redis://"+testbed.Redis(t, "maxmemory 1").Addr), "Redis: OOM")
	})
	t.Run("a broken database", func(t *testing.T) {
		t.Parallel()
		postgres := testbed.Postgres(t)
		target := serve(t, storage.Addresses{Postgres: postgres}, 1)[0].URL
		_, err := testbed.SQL(t, postgres).ExecContext(t.Context(), "ALTER TABLE stampede.items RENAME TO gone")
		testbed.Must(t, err)
		testbed.Contains(t, doubtsOf(t, "--target", target), `database: pq: relation "stampede.items" does not exist`)
	})
}
