//go:build unix

package system

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
)

// sentAsPlanned allows for a busy machine only if the run owns up to it.
func sentAsPlanned(t *testing.T, arm run.Arm, requests int64) {
	t.Helper()
	if got := arm.Totals.Requests; got == 0 || got > requests || (got < requests && !arm.Totals.Lagged) {
		t.Errorf("%s sent %d requests, want %d", arm.Name, got, requests)
	}
}

func TestAttackRunsFromAnyFolderWithNothingInstalled(t *testing.T) {
	t.Parallel()
	p := start(t, command(t, stampede(t), "attack", "--rate", "100/s", "--duration", "1s"))
	p.exits(0)
	testbed.Contains(t, p.output(), "Redis: embedded, database: embedded")
	dir := filepath.Join(p.Dir, p.await(`Report: (results/.+)/report.html`)[1])
	testbed.Equal(t, "files", strings.Join(filesIn(t, dir), " "), "comparison.png hybrid.bin hybrid.csv hybrid.png locked.bin locked.csv locked.png "+
		"probabilistic.bin probabilistic.csv probabilistic.png report.html run.json simple.bin simple.csv simple.png")

	measured := open(t, dir)
	testbed.Equal(t, "the command", measured.Command, "stampede attack --rate 100 --duration 1s")
	for _, arm := range measured.Arms {
		sentAsPlanned(t, arm, 100)
		testbed.Equal(t, arm.Name+"'s buckets", len(arm.Buckets), 10)
		testbed.Equal(t, arm.Name+"'s origin loads", *arm.Totals.OriginLoads, arm.Totals.Codes[201]+arm.Totals.Codes[202])
	}
	if simple, locked := *measured.Arms[0].Totals.OriginLoads, *measured.Arms[2].Totals.OriginLoads; simple < 5 || locked != 1 {
		t.Errorf("simple loaded %d times and locked %d, want a stampede and 1", simple, locked)
	}
}

func TestAttackAllLoadsEveryStrategyAndGivesAVerdict(t *testing.T) {
	t.Parallel()
	dir, target := t.TempDir(), serve(t, storage.Addresses{}, 1, "--ttl", "1h", "--load-time", "50ms")[0].URL
	output := succeed(t, command(t, stampede(t), "attack", "all", "--target", strings.TrimPrefix(target, "http://"),
		"--rate", "30", "--duration", "1s", "--out", dir))
	arms := open(t, dir).Arms
	testbed.Equal(t, "arms", len(arms), len(cache.Profiles()))
	testbed.Equal(t, "the TTL, which is the target's", arms[0].Settings.TTL.String(), "1h0m0s")
	testbed.Contains(t, output, "No ranking: ") // It is too short for one, and on a busy machine it lags as well.
	testbed.Contains(t, readFile(t, dir, "ranking.json"), `"best": []`)
}

func TestOriginLoadsAgreeWithPostgres(t *testing.T) {
	t.Parallel()
	backends := lab.Real(t)
	// Each load of a large item, and nothing else, looks up the variants table once.
	measured, _ := saved(t, "attack", "simple", "locked", "hybrid", "--large", "--keys", "3", "--instances", "2", "--rate", "20", "--duration", "1s",
		"--ttl", "300ms", "--load-time", "100ms", "--postgres", backends.Postgres, "--redis", backends.Redis)
	var counted int64
	for _, arm := range measured.Arms {
		counted += *arm.Totals.OriginLoads
	}
	testbed.Eventually(t, "the connections have closed, which hands in their statistics", func() bool {
		return query(t, backends.Postgres, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'") == 1
	})
	testbed.Equal(t, "origin loads", counted, query(t, backends.Postgres, "SELECT idx_scan FROM pg_stat_user_tables WHERE relname = 'variants'"))
	testbed.Equal(t, "every arm loaded every key", counted >= 9, true)
}

func TestCtrlCKeepsWhatWasMeasured(t *testing.T) { keepsWhatWasMeasured(t, syscall.SIGINT) }

func TestAHangUpKeepsWhatWasMeasured(t *testing.T) {
	if signal.Ignored(syscall.SIGHUP) {
		t.Skip("the tests run under nohup, which the attack would inherit")
	}
	keepsWhatWasMeasured(t, syscall.SIGHUP)
}

func keepsWhatWasMeasured(t *testing.T, stop syscall.Signal) {
	t.Parallel()
	dir := t.TempDir()
	p := start(t, command(t, stampede(t), "attack", "memory", "--instances", "2", "--rate", "1000", "--duration", "2m", "--out", dir))
	testbed.Eventually(t, "results are written", func() bool {
		_, err := os.Stat(filepath.Join(dir, "memory.bin"))
		return err == nil
	})
	testbed.Must(t, p.signal(stop))
	p.exits(130)
	testbed.Contains(t, p.output(), "what was measured is saved")
	testbed.Contains(t, readFile(t, dir, "report.html"), "interrupted")
	testbed.Equal(t, "temporary files left", fmt.Sprint(filesIn(t, p.Dir)), "[]")
	measured := open(t, dir)
	if totals := measured.Arms[0].Totals; !measured.Interrupted || totals.Codes[200] == 0 || *totals.OriginLoads < 2 {
		t.Errorf("want an interrupted run with hits, and the loads of both instances: %+v", totals)
	}
}

// The service never answers again, so only the runner's own clock can end the run.
func TestAStalledServiceIsReportedAndTheRunEnds(t *testing.T) {
	t.Parallel()
	instance, err := url.Parse(serve(t, storage.Addresses{}, 1, "--load-time", "0")[0].URL)
	testbed.Must(t, err)
	var reads atomic.Int64
	relay := httputil.NewSingleHostReverseProxy(instance)
	stalling := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/memory/1" {
			reads.Add(1)
		}
		if reads.Load() > 10 {
			<-t.Context().Done()
			return
		}
		relay.ServeHTTP(w, r)
	}))
	t.Cleanup(stalling.Close)

	dir := t.TempDir()
	output := succeed(t, command(t, stampede(t), "attack", "memory", "--target", stalling.URL, "--rate", "50", "--duration", "1s", "--out", dir))
	testbed.Contains(t, output, "The service lagged")
	arm := open(t, dir).Arms[0]
	sentAsPlanned(t, arm, 50)
	testbed.Equal(t, "requests ended by the run's clock", arm.Totals.Errors["no answer by the end of the run"], arm.Totals.Requests-10)
}

func TestAttackLoadsAnOutsideEndpoint(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		testbed.Equal(t, "what was sent", fmt.Sprint(r.Host, " ", r.Header.Get("Authorization"), " ", r.URL), "shop.test Bearer "+secret+" /item?key="+secret)
		w.Header().Set("Cache-Status", "Edge; hit")
		if requests.Add(1) == 1 {
			w.Header().Set("Cache-Status", "Edge; fwd=uri-miss")
		}
		w.Header().Set("Set-Cookie", secret)
		_, _ = fmt.Fprint(w, secret)
	}))
	defer endpoint.Close()

	dir := t.TempDir()
	output := succeed(t, command(t, stampede(t), "attack", "--url", endpoint.Listener.Addr().String()+"/item?key="+secret,
		"--header", "authorization: Bearer "+secret, "--header", "Host: shop.test", "--rate", "5/100ms", "--duration", "400ms", "--out", dir))
	keepsSecret(t, "the output", output)
	filesKeepSecret(t, dir)
	arm := open(t, dir).Arms[0]
	sentAsPlanned(t, arm, 20)
	testbed.Equal(t, "outcomes", fmt.Sprint(arm.Totals.Outcomes), fmt.Sprintf("map[hit:%d miss:1]", requests.Load()-1))
	testbed.Equal(t, "unknown figures in "+output, strings.Count(output, "unknown"), 0)
	testbed.Contains(t, output, "Cache-Status")
	testbed.Contains(t, readFile(t, dir, "run.json"), `"origin_loads":null,"peak_loads":null,"waited":null,"outdated_reads":null`)
}

func TestAnAttackLeavesNoRowsOrKeys(t *testing.T) {
	t.Parallel()
	backends := lab.Open(t, lab.Real(t))
	postgres := backends.Addresses.Postgres
	measured, _ := saved(t, "attack", "simple", "write-behind", "--keys", "20", "--writes", "50%", "--rate", "100", "--duration", "500ms",
		"--ttl", "1h", "--load-time", "0", "--postgres", postgres, "--redis", backends.Addresses.Redis)
	testbed.Equal(t, "it wrote", measured.Arms[0].Totals.Outcomes[run.Write] > 0, true)
	testbed.Equal(t, "changed rows", query(t, postgres, "SELECT count(*) FROM stampede.items WHERE scope <> '' OR version > 1"), 0)
	keys, err := backends.Redis.Keys(t.Context(), "*:run:*").Result()
	testbed.Must(t, err)
	testbed.Equal(t, "keys left", fmt.Sprint(keys), "[]")
}
