//go:build unix

package system

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/redisserver"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
)

// startNginx runs the configuration in the docs on free ports, with the given lines turned on.
func startNginx(t *testing.T, origin string, lines ...string) (url string) {
	port, err := redisserver.FreePort()
	testbed.Must(t, err)
	address := fmt.Sprint("127.0.0.1:", port)
	edits := []string{"127.0.0.1:8081", address, "http://127.0.0.1:8080", origin}
	for _, line := range lines {
		edits = append(edits, "# "+line, line)
	}
	config := regexp.MustCompile("(?s)```nginx\n(.*?)```").FindStringSubmatch(readFile(t, "../../docs/own-service.md"))[1]
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(config, edits[i]) {
			t.Fatalf("the configuration in the docs has no %q", edits[i])
		}
	}
	cmd := command(t, testbed.Program(t, "nginx"), "-p", ".", "-c", "nginx.conf")
	testbed.Must(t, os.WriteFile(filepath.Join(cmd.Dir, "nginx.conf"), []byte(strings.NewReplacer(edits...).Replace(config)), 0o600))
	nginx := start(t, cmd)
	testbed.Eventually(t, "nginx answers", func() bool {
		if !nginx.running() {
			t.Fatalf("nginx ended: %s", nginx.output())
		}
		reply, _ := testbed.Send(t.Context(), "GET", "http://"+address+"/healthz", "")
		return reply.OK()
	})
	return "http://" + address
}

func TestTheNginxWalkThrough(t *testing.T) {
	t.Parallel()
	const lock, stale = "proxy_cache_lock", "proxy_cache_use_stale"
	origin := serve(t, storage.Addresses{}, 1)[0].URL
	// A second is the cold start alone; six take in an expiry.
	for _, row := range []struct {
		lines       []string
		duration    string
		least, most int64
	}{
		{nil, "1s", 10, math.MaxInt64},
		{[]string{lock}, "1s", 1, 1},
		{[]string{lock}, "6s", 10, math.MaxInt64},
		{[]string{lock, stale}, "6s", 1, 3},
	} {
		t.Run(fmt.Sprint(row.lines, row.duration), func(t *testing.T) {
			before := loadsOf(t, origin, "direct")
			measured, _ := saved(t, "attack", "--url", startNginx(t, origin, row.lines...)+"/direct", "--rate", "100", "--duration", row.duration)
			outcomes := measured.Arms[0].Totals.Outcomes
			if misses := outcomes[run.Miss]; misses < row.least || misses > row.most {
				t.Errorf("got %v, want %d to %d misses", outcomes, row.least, row.most)
			}
			testbed.Equal(t, "loads at the origin", loadsOf(t, origin, "direct")-before, outcomes[run.Miss])
		})
	}
}
