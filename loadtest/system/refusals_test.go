//go:build unix

package system

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/redisserver"
	"github.com/stampede/stampede/internal/testbed"
)

// refuses wants one line of complaint, and nothing else printed or written.
func refuses(t *testing.T, complaint string, args ...string) {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := command(t, stampede(t), args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	testbed.Equal(t, fmt.Sprint(args), fmt.Sprint(cmd.Run()), "exit status 1")
	testbed.Contains(t, stderr.String(), complaint)
	testbed.Equal(t, "lines in "+stderr.String(), strings.Count(stderr.String(), "\n"), 1)
	testbed.Equal(t, "standard output", stdout.String(), "")
	testbed.Equal(t, "files written", fmt.Sprint(filesIn(t, cmd.Dir)), "[]")
	keepsSecret(t, "the complaint", stderr.String())
}

func TestMistakesGetOneClearLineBeforeAnyLoad(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		testbed.Equal(t, "the only request allowed", r.URL.Path, "/lab/info")
		http.NotFound(w, r)
	}))
	defer other.Close()
	port, err := redisserver.FreePort()
	testbed.Must(t, err)
	run := readFile(t, fixture(t))
	places := strings.NewReplacer(
		"TAKEN", other.Listener.Addr().String(), "CLOSED", fmt.Sprint("127.0.0.1:", port), "SECRET", secret,
		"FILE", writeFile(t, "file", ""), "FULL", filepath.Dir(fixture(t)),
		"CUT", writeFile(t, "run.json", run[:len(run)/2]), "NEWER", writeFile(t, "run.json", `{"format": 2, "arms": {}}`),
	)
	for line, complaint := range map[string]string{
		"serve --listen TAKEN":                                      "address already in use",
		"serve --listen :port":                                      "--listen",
		"serve --listen 127.0.0.1:0 --ttl 0":                        "--ttl must be",
		"serve --listen 127.0.0.1:0 --redis redis://:SECRET@CLOSED": "--redis: dial tcp",
		"attack --redis redis://:a/SECRET@CLOSED":                   "not a Redis URL",
		"attack --redis-mode cluster":                               "needs --redis",
		"attack --postgres postgres://me:SECRET@CLOSED/db":          "connection refused",
		"attack --postgres mysql://me:SECRET@CLOSED/db":             "not a Postgres URL",
		"attack postgres://me:SECRET@CLOSED/db":                     "unknown strategy",
		"attack simpel":                                             "choose from simple, probabilistic, locked, hybrid",
		"attack hybrid --copies 2":                                  "hybrid cannot use copies",
		"attack --db-capacity -1":                                   "--db-capacity must be",
		"attack simple --origin-wait 1s":                            "without --origin-limit",
		"attack --fault redis-cat@1s":                               "choose from cache-emptied, db-down",
		"attack --fault redis-cut":                                  "write redis-cut@10s",
		"attack --fault redis-cut@1s+0s":                            "write redis-cut@10s",
		"attack --fault redis-cut@30s":                              "after the run",
		"attack --fault cache-emptied@1s+1s":                        "has no length",
		"attack --fault db-slow@1s --fault db-down@5s+1s":           "leave a gap",
		"attack --fault instance-killed@1s":                         "needs --instances 2",
		"attack --fault instance-killed@1s --target CLOSED":         "only instances that it started",
		"attack --ttl -1s":                                          "--ttl must be",
		"attack --keys 1000001":                                     "--keys must be",
		"attack --speed 2":                                          "--speed needs --trace",
		"attack --trace none.log --zipf 1":                          "--zipf cannot be used with --trace",
		"attack --trace none.log":                                   "none.log: no such file",
		"size none.log --match (":                                   "--match: error parsing",
		"size none.log --ttl 0s":                                    "--ttl must be",
		"size none.log --entries 1,000":                             "--entries must be",
		"attack --keys 101 --large":                                 "--keys must be",
		"attack --rate 5 --clients 5":                               "cannot be used together",
		"attack --url TAKEN --rate 0":                               "--rate must be above 0",
		"attack --url TAKEN --rate -5/s":                            "--rate must be above 0",
		"attack --url TAKEN --rate fast":                            "is not a rate",
		"attack --url TAKEN --duration 0":                           "--duration must be above 0",
		"attack --url TAKEN --duration -1s":                         "--duration must be above 0",
		"attack --url TAKEN --out FILE/results":                     "--out: mkdir",
		"attack --url TAKEN --header SECRET":                        "--header number 1",
		"attack --url TAKEN --writes 1%":                            "--writes cannot be used with --url",
		"attack --url ftp://me:SECRET@TAKEN":                        "not an HTTP URL",
		"attack --url CLOSED/?key=SECRET":                           "connection refused",
		"attack --target CLOSED":                                    "connection refused",
		"attack --target TAKEN":                                     "not a stampede service",
		"reproduce nonsense":                                        "nonsense",
		"report CUT":                                                "cut off or damaged",
		"report NEWER":                                              "use a newer stampede",
		"report FILE.gone":                                          "no such file",
		"attack --url TAKEN --out FULL":                             "never overwritten",
	} {
		args := strings.Fields(line)
		for i := range args {
			args[i] = places.Replace(args[i])
		}
		refuses(t, complaint, args...)
	}
}

func TestRealServersThatRefuseAreExplained(t *testing.T) {
	t.Parallel()
	refuses(t, "add ?sslmode=disable", "attack", "--postgres", strings.TrimSuffix(testbed.Postgres(t), "?sslmode=disable"))
	refuses(t, "WRONGPASS", "attack", "--redis", "redis://:"+secret+"@"+testbed.Redis(t, "requirepass another").Addr)
}
