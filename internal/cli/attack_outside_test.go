package cli

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stampede/stampede/internal/redisserver"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/resultfile"
	"github.com/stampede/stampede/loadtest/run"
)

func startEndpoint(t *testing.T, handle http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server
}

// attackBriefly returns the run that an attack of 30 requests saved, and the command's error.
func attackBriefly(t *testing.T, args ...string) (*run.Run, error) {
	dir := t.TempDir()
	failure := execute(t.Context(), append([]string{"attack", "--rate", "100", "--duration", "300ms", "--out", dir}, args...))
	runs, err := resultfile.Open(dir)
	if err != nil {
		t.Fatal(failure, err)
	}
	return runs[0], failure
}

func TestEachURLIsAnArmAndGetsTheSameIDs(t *testing.T) {
	var asked sync.Map
	server := startEndpoint(t, func(_ http.ResponseWriter, r *http.Request) { asked.Store(r.URL.String(), true) })
	measured, err := attackBriefly(t, "--url", server.URL+"/a/{id}", "--url", server.URL+"/b?id={id}&key=secret", "--keys", "2")
	testbed.Must(t, err)
	for _, target := range []string{"/a/1", "/a/2", "/b?id=1&key=secret", "/b?id=2&key=secret"} {
		_, found := asked.LoadAndDelete(target)
		testbed.Equal(t, target+" was asked for", found, true)
	}
	for target := range asked.Range {
		t.Errorf("%s was asked for too", target)
	}
	first, second := measured.Arms[0], measured.Arms[1]
	testbed.Equal(t, "the first arm", first.Name+" "+first.URL, "url-1 "+server.URL+"/a/{id}")
	testbed.Equal(t, "the second", second.Name+" "+second.URL, "url-2 "+server.URL+"/b?id={id}&key=REDACTED")
	testbed.Contains(t, first.Workload.String(), "ids 1 to 2, uniform")
	testbed.Contains(t, fmt.Sprint(execute(t.Context(), []string{"attack", "--url", server.URL, "--keys", "2"})), "--keys needs {id}")
}

func TestARunOfRedirectsFails(t *testing.T) {
	server := startEndpoint(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Cache", "HIT")
		http.Redirect(w, r, "/login?token=secret", http.StatusFound)
	})
	measured, err := attackBriefly(t, "--url", server.URL)
	testbed.Contains(t, fmt.Sprint(err), "every answer was a redirect")
	testbed.Equal(t, "where they lead", measured.Arms[0].RedirectsTo, "/login?token=REDACTED")
}

func TestATLSFailureHasItsReasonBeforeAnyLoad(t *testing.T) {
	never := func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }
	selfSigned := httptest.NewUnstartedServer(http.HandlerFunc(never))
	selfSigned.Config.ErrorLog = log.New(io.Discard, "", 0)
	selfSigned.StartTLS()
	defer selfSigned.Close()
	for address, reason := range map[string]string{
		selfSigned.URL: "x509: ",
		strings.Replace(startEndpoint(t, never).URL, "http", "https", 1): "does not look like a TLS handshake",
	} {
		testbed.Contains(t, fmt.Sprint(execute(t.Context(), []string{"attack", "--url", address, "--out", t.TempDir()})), reason)
	}
}

// Varnish stores the origin's X-Cache: MISS, and replays it with every hit.
func TestBehindStockVarnishOneLoadIsOneMiss(t *testing.T) {
	var loads atomic.Int64
	origin := startEndpoint(t, func(w http.ResponseWriter, _ *http.Request) {
		loads.Add(1)
		w.Header().Set("X-Cache", "MISS")
	})
	port, err := redisserver.FreePort()
	testbed.Must(t, err)
	address := fmt.Sprint("127.0.0.1:", port)
	varnish := exec.CommandContext(t.Context(), testbed.Program(t, "varnishd"), "-F", "-j", "none", "-T", "none",
		"-n", filepath.Join(t.TempDir(), "varnish"), "-a", address, "-b", origin.Listener.Addr().String(), "-s", "malloc,4m", "-l", "2m", "-p", "thread_pool_min=20")
	varnish.Stderr, varnish.Cancel = os.Stderr, func() error { return varnish.Process.Signal(syscall.SIGTERM) }
	testbed.Must(t, varnish.Start())
	t.Cleanup(func() { _ = varnish.Wait() })
	testbed.Eventually(t, "Varnish answers", func() bool {
		reply, _ := testbed.Send(t.Context(), "GET", "http://"+address+"/ready", "")
		return reply.OK()
	})
	loads.Store(0)

	measured, err := attackBriefly(t, "--url", address+"/item")
	testbed.Must(t, err)
	totals := measured.Arms[0].Totals
	testbed.Equal(t, "loads and misses", fmt.Sprint(loads.Load(), totals.Outcomes[run.Miss]), "1 1")
	testbed.Equal(t, "hits that X-Varnish showed", totals.CacheHeaders["X-Varnish"], totals.Requests-1)
}
