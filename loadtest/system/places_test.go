//go:build unix

package system

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/storage"
)

func TestAClosedPipeLosesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cmd := command(t, stampede(t), "attack", "memory", "--rate", "20", "--duration", "300ms", "--out", dir)
	reader, writer, err := os.Pipe()
	testbed.Must(t, err)
	defer writer.Close()
	testbed.Must(t, reader.Close())
	cmd.Stdout, cmd.Stderr = writer, writer
	testbed.Must(t, cmd.Run())
	testbed.Equal(t, "the run is whole", open(t, dir).Interrupted, false)
	testbed.Equal(t, "temporary files left", fmt.Sprint(filesIn(t, cmd.Dir)), "[]")
}

func TestTheNextStartClearsWhatAKilledRunLeft(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("elsewhere a run is taken to be dead only after a silence")
	}
	t.Parallel()
	backends := lab.Open(t, lab.Real(t))
	postgres, redis := backends.Addresses.Postgres, backends.Addresses.Redis
	runs := func() string {
		heartbeats := backends.Redis.Keys(t.Context(), "*:run:*:heartbeat").Val()
		return fmt.Sprint(query(t, postgres, "SELECT count(DISTINCT scope) FROM stampede.items WHERE scope <> ''"), " with rows, ", len(heartbeats), " with keys")
	}
	attack := func(flags ...string) *process {
		return start(t, command(t, stampede(t), append([]string{"attack", "simple", "--redis", redis,
			"--writes", "50%", "--rate", "10", "--duration", "5m", "--ttl", "1d", "--load-time", "0"}, flags...)...))
	}
	alive, killed, killedEmbedded := attack("--postgres", postgres), attack("--postgres", postgres), attack()
	testbed.Eventually(t, "all three run", func() bool { return runs() == "2 with rows, 3 with keys" })
	for _, p := range []*process{killed, killedEmbedded} {
		testbed.Must(t, p.signal(syscall.SIGKILL))
		<-p.ended
	}
	scratch := func() int {
		folders, _ := filepath.Glob(filepath.Join(killedEmbedded.Dir, "stampede-*"))
		return len(folders)
	}
	testbed.Equal(t, "embedded databases left", scratch(), 1)

	next := command(t, stampede(t), "serve", "--listen", "127.0.0.1:0", "--postgres", postgres, "--redis", redis)
	next.Env = killedEmbedded.Env
	start(t, next).await("Serving on")
	testbed.Equal(t, "runs", runs(), "1 with rows, 1 with keys")
	testbed.Equal(t, "embedded databases left", scratch(), 0)
	testbed.Equal(t, "the third still runs", alive.running(), true)
}

func TestAStrategyThatRedisCannotSupportIsRefused(t *testing.T) {
	t.Parallel()
	const cause = "scripts may not call INFO"
	redis := "redis://shop:word@" + testbed.Redis(t, "user shop on >word ~* &* +@all -info").Addr
	url := serve(t, storage.Addresses{Redis: redis}, 1, "--load-time", "0")[0].URL
	testbed.Expect(t, http.StatusCreated, "GET", url+"/simple", "")
	for _, method := range []string{"GET", "PUT", "DELETE"} {
		testbed.Contains(t, testbed.Expect(t, http.StatusServiceUnavailable, method, url+"/leased/1", newPrice).Body, cause)
	}
	page := testbed.Expect(t, http.StatusServiceUnavailable, "POST", url+"/live/runs?right=coherent", "")
	testbed.Contains(t, page.Body, cause)

	refuses(t, cause, "attack", "--redis", redis)
	refuses(t, cause, "attack", "swr", "--target", url)

	dir := t.TempDir()
	all := start(t, command(t, stampede(t), "attack", "all", "--target", url, "--rate", "10", "--duration", "300ms", "--out", dir))
	all.exits(1)
	testbed.Contains(t, all.output(), cause)
	var ran []string
	for _, arm := range open(t, dir).Arms {
		ran = append(ran, arm.Name)
	}
	testbed.Equal(t, "the arms", strings.Join(ran, " "), "simple probabilistic locked direct memory singleflight write-through layered")

	reproduce := start(t, command(t, stampede(t), "reproduce", "leases", "races", "--quick", "--redis", redis))
	reproduce.exits(1)
	testbed.Contains(t, reproduce.output(), "[2/2]")
	testbed.Contains(t, reproduce.output(), cause)
}
