//go:build unix

package linearizability

import (
	"encoding/json"
	"fmt"
	"net"
	"net/rpc"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/redisserver"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

const (
	fleetSize = 3
	slots     = 16384
)

// fleet is three instances, each with its own link to Redis, and their origin.
type fleet struct {
	t       *testing.T
	program string
	mode    cache.Mode
	servers []*redisserver.Server
	origin  *Origin
	history *history
	members [fleetSize]member
	counts  counts
}

// member is one place in the fleet. After a kill, a new process fills it.
type member struct {
	link    *proxy.Proxy
	process atomic.Pointer[process]
	// These count what its callers have seen.
	hits, bypasses, acknowledged, unconfirmed atomic.Int64
}

type process struct {
	*rpc.Client
	cmd    *exec.Cmd
	killed atomic.Bool
}

func startFleet(t *testing.T, program string, mode cache.Mode) *fleet {
	f := &fleet{t: t, program: program, mode: mode, history: &history{reads: map[string][]porcupine.Operation{}}}
	f.origin = startOrigin(t, f.history)
	if mode == cache.Cluster {
		f.startCluster()
	} else {
		f.servers = append(f.servers, testbed.Redis(t))
	}
	for i := range f.members {
		f.members[i].link = proxy.New()
		t.Cleanup(f.members[i].link.Close)
		f.start(i)
	}
	return f
}

func (f *fleet) startCluster() {
	const masters = 3
	for i := range masters {
		bus, err := redisserver.FreePort()
		testbed.Must(f.t, err)
		// Without full coverage, the other shards go on serving while one restarts.
		node := testbed.Redis(f.t, "cluster-enabled yes", fmt.Sprint("cluster-port ", bus), "cluster-require-full-coverage no")
		f.tell(node, "cluster", "addslotsrange", i*slots/masters, (i+1)*slots/masters-1)
		f.tell(node, "cluster", "set-config-epoch", i+1)
		host, port, _ := net.SplitHostPort(node.Addr)
		for _, other := range f.servers {
			f.tell(other, "cluster", "meet", host, port, bus)
		}
		f.servers = append(f.servers, node)
	}
	f.awaitServers()
}

// awaitServers waits for Cluster nodes, which refuse commands for two seconds after they start.
func (f *fleet) awaitServers() {
	if f.mode != cache.Cluster {
		return
	}
	for _, node := range f.servers {
		testbed.Eventually(f.t, "the cluster has formed", func() bool {
			info := f.tell(node, "cluster", "info")
			return strings.Contains(info, "cluster_state:ok") && strings.Contains(info, fmt.Sprint("cluster_slots_ok:", slots))
		})
	}
}

// tell sends one command to a server, past the proxies.
func (f *fleet) tell(server *redisserver.Server, command ...any) string {
	client := redis.NewClient(&redis.Options{Addr: server.Addr, ReadTimeout: time.Minute})
	defer client.Close()
	reply, err := client.Do(f.t.Context(), command...).Result()
	testbed.Must(f.t, err)
	return fmt.Sprint(reply)
}

func (f *fleet) start(i int) {
	settings := Settings{Origin: f.origin.address, Mode: f.mode, Redis: f.servers[0].Addr + "?read_timeout=1s", Routes: map[string]string{}}
	for _, server := range f.servers {
		settings.Routes[server.Addr] = f.members[i].link.Route(server.Addr)
	}
	encoded, err := json.Marshal(settings)
	testbed.Must(f.t, err)
	cmd := exec.Command(f.program, string(encoded))
	var output strings.Builder
	cmd.Stderr = &output
	in, err := cmd.StdinPipe()
	testbed.Must(f.t, err)
	out, err := cmd.StdoutPipe()
	testbed.Must(f.t, err)
	testbed.Must(f.t, cmd.Start())
	f.t.Cleanup(func() {
		_ = cmd.Process.Kill() // A fault may have done so already.
		if err := cmd.Wait(); cmd.ProcessState.Exited() {
			f.t.Errorf("instance %d ended by itself: %v\n%s", i, err, &output)
		}
	})
	f.members[i].process.Store(&process{Client: rpc.NewClient(Pipes{out, in}), cmd: cmd})
}
