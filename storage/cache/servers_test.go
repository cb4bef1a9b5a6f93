package cache_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/redisserver"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// servers is one arrangement of throwaway Redis servers.
type servers struct {
	mode    cache.Mode
	url     string                // ends in ? or &
	masters []*redisserver.Server // none if embedded
	admin   redis.UniversalClient
	each    []redis.UniversalClient // a client of each master
	// wrap, if set, changes the client that each instance is given.
	wrap func(redis.UniversalClient) redis.UniversalClient
}

// patient keeps a busy machine from looking like an outage.
const patient = "read_timeout=30s"

func newServers(t *testing.T, mode cache.Mode, url string, masters ...*redisserver.Server) *servers {
	s := &servers{mode: mode, url: url, masters: masters}
	s.admin = open(t, cache.Connection{URL: url + patient, Mode: mode})
	for _, master := range masters {
		s.each = append(s.each, dial(t, master))
	}
	if masters == nil {
		s.each = append(s.each, s.admin)
	}
	return s
}

func open(t testing.TB, connection cache.Connection, hooks ...redis.Hook) redis.UniversalClient {
	t.Helper()
	client, err := connection.Open()
	testbed.Must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	for _, hook := range hooks {
		addHook(client, hook)
	}
	if connection.Mode == cache.Ring {
		client.AddHook(noPipelines{t})
	}
	return client
}

// addHook puts a Ring's hook on its shards, where it sees every command.
func addHook(client redis.UniversalClient, hook redis.Hook) {
	ring, isRing := client.(*redis.Ring)
	if !isRing {
		client.AddHook(hook)
		return
	}
	for _, shard := range ring.GetShardClients() {
		shard.AddHook(hook)
	}
}

// noPipelines is a go-redis hook that fails a test which makes a pipeline on an open Ring.
type noPipelines struct{ t testing.TB }

func (noPipelines) DialHook(next redis.DialHook) redis.DialHook { return next }

func (noPipelines) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (n noPipelines) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, commands []redis.Cmder) error {
		err := next(ctx, commands)
		if err == nil || errors.Is(err, redis.Nil) {
			n.t.Errorf("%s went in a Ring's own pipeline, which panics if the Ring closes", commands[0].Name())
		}
		return err
	}
}

func dial(t testing.TB, server *redisserver.Server) redis.UniversalClient {
	return open(t, cache.Connection{URL: server.Addr + "?" + patient})
}

// startRedis raises hz, so that replicas and Cluster nodes find each other sooner.
func startRedis(t *testing.T, config ...string) *redisserver.Server {
	return testbed.Redis(t, append(config, "hz 100", "repl-diskless-sync-delay 0")...)
}

func embedded(t *testing.T) *servers {
	server, err := redisserver.StartEmbedded()
	testbed.Must(t, err)
	t.Cleanup(func() { _ = server.Close() })
	return newServers(t, cache.Standalone, server.Addr()+"?")
}

func standalone(t *testing.T) *servers {
	server := startRedis(t)
	return newServers(t, cache.Standalone, server.Addr+"?", server)
}

func ring(t *testing.T) *servers {
	a, b := startRedis(t), startRedis(t)
	return newServers(t, cache.Ring, a.Addr+"?addr="+b.Addr+"&", a, b)
}

const clusterSlots = 16384

func cluster(t *testing.T) *servers {
	const size = 3
	var masters []*redisserver.Server
	for i := range size {
		master := startNode(t, masters)
		testbed.Must(t, dial(t, master).ClusterAddSlotsRange(t.Context(), i*clusterSlots/size, (i+1)*clusterSlots/size-1).Err())
		masters = append(masters, master)
	}
	s := newServers(t, cache.Cluster, masters[0].Addr+"?", masters...)
	s.awaitReady(t)
	return s
}

// startNode starts a Cluster node and introduces it to the others.
func startNode(t *testing.T, others []*redisserver.Server, config ...string) *redisserver.Server {
	bus, err := redisserver.FreePort()
	testbed.Must(t, err)
	node := startRedis(t, append(config, "cluster-enabled yes", fmt.Sprint("cluster-port ", bus))...)
	if len(others) == 0 {
		return node
	}
	// Nodes with the same epoch would settle it later, perhaps during a failover.
	testbed.Must(t, dial(t, node).Do(t.Context(), "cluster", "set-config-epoch", len(others)).Err())
	host, port, _ := net.SplitHostPort(node.Addr)
	for _, other := range others {
		testbed.Must(t, dial(t, other).Do(t.Context(), "cluster", "meet", host, port, bus).Err())
	}
	return node
}

func sentinel(t *testing.T) *servers {
	master := startRedis(t)
	return newServers(t, cache.Sentinel, watch(t, master).Addr+"?master_name=main&", master)
}

// watch starts a Sentinel that calls master "main".
func watch(t *testing.T, master *redisserver.Server, config ...string) *redisserver.Server {
	return testbed.Redis(t, append([]string{"sentinel monitor main " + hostAndPort(master) + " 1"}, config...)...)
}

func hostAndPort(server *redisserver.Server) string { return strings.Replace(server.Addr, ":", " ", 1) }

func (s *servers) awaitReady(t *testing.T) {
	for _, master := range s.masters {
		client := dial(t, master)
		testbed.Eventually(t, "Redis is ready", func() bool {
			if s.mode == cache.Cluster {
				return strings.Contains(client.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
			}
			return client.Ping(t.Context()).Err() == nil
		})
	}
}

// restart brings every master back from its last SAVE.
func (s *servers) restart(t *testing.T) {
	for _, master := range s.masters {
		testbed.Must(t, master.Restart(t.Context()))
	}
	s.awaitReady(t)
}

// tell sends a command to every master.
func (s *servers) tell(t *testing.T, command ...any) {
	t.Helper()
	for _, server := range s.each {
		testbed.Must(t, server.Do(t.Context(), command...).Err())
	}
}
