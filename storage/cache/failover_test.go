package cache_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/redisserver"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

func TestSentinelFailoverUnderLoad(t *testing.T) {
	t.Parallel()
	s, _, failOver := replicatedSentinel(t)
	failoverUnderLoad(t, s, failOver)
}

func TestSentinelPromotesAReplicaThatLags(t *testing.T) {
	t.Parallel()
	s, stopReplication, failOver := replicatedSentinel(t)
	redisRollsBack(t, s, stopReplication, failOver)
}

func TestClusterFailoverUnderLoad(t *testing.T) {
	t.Parallel()
	s, failOver := replicatedCluster(t)
	failoverUnderLoad(t, s, failOver)

	// The cluster still lists its dead masters, but they own no keys.
	c := must(cache.New(cache.Leased, cache.Config[string]{
		Name: "checked", TTL: time.Minute, Redis: open(t, cache.Connection{URL: s.url, Mode: cache.Cluster}),
		Source: cache.Source[string]{Load: func(context.Context, string) (string, error) { return "", nil }},
	}))
	defer c.Close(t.Context())
	testbed.Eventually(t, "Check passes", func() bool { return c.Check(t.Context()) == nil })
}

func failoverUnderLoad(t *testing.T, s *servers, failOver func()) {
	tr := startTraffic(t, s, shortLock, cache.NoOutdatedReads)
	tr.await(10, 2)
	failOver()
	tr.await(20, 5)
	tr.wantRecovered()
}

func awaitReplication(t *testing.T, server redis.UniversalClient, state string) {
	t.Helper()
	testbed.Eventually(t, "the replica has "+state, func() bool {
		return strings.Contains(server.Info(t.Context(), "replication").Val(), state)
	})
}

// replicatedSentinel is a master and its replica. failOver kills the master.
func replicatedSentinel(t *testing.T) (s *servers, stopReplication, failOver func()) {
	ctx, master, link := t.Context(), startRedis(t), proxy.New()
	t.Cleanup(link.Close)
	replica := dial(t, startRedis(t, "replicaof "+strings.Replace(link.Route(master.Addr), ":", " ", 1)))
	awaitReplication(t, replica, "master_link_status:up")
	watcher := watch(t, master, "sentinel down-after-milliseconds main 60000")
	control := redis.NewSentinelClient(&redis.Options{Addr: watcher.Addr})
	t.Cleanup(func() { _ = control.Close() })
	testbed.Eventually(t, "Sentinel knows the replica", func() bool {
		known := control.Replicas(ctx, "main").Val()
		return len(known) == 1 && known[0]["master-link-status"] == "ok"
	})

	s = newServers(t, cache.Sentinel, watcher.Addr+"?master_name=main&")
	stopReplication = func() {
		mark := rand.Text()
		testbed.Must(t, s.admin.Set(ctx, mark, 1, 0).Err())
		testbed.Eventually(t, "the replica has caught up", func() bool { return replica.Exists(ctx, mark).Val() == 1 })
		link.Set(proxy.Link{Frozen: true})
	}
	failOver = func() {
		master.Kill()
		// Only now may Sentinel be hasty, or a busy machine would set off the failover.
		testbed.Must(t, control.Set(ctx, "main", "down-after-milliseconds", "1000").Err())
		testbed.Must(t, control.Set(ctx, "main", "failover-timeout", "5000").Err())
		awaitReplication(t, replica, "role:master")
	}
	return s, stopReplication, failOver
}

// replicatedCluster is three masters, each with a replica. failOver kills all
// three, so that every key moves.
func replicatedCluster(t *testing.T) (s *servers, failOver func()) {
	ctx, old := t.Context(), cluster(t)
	url, nodes := old.url, old.masters
	var replicas []*redisserver.Server
	var dead []string // the masters' ids
	for _, master := range old.masters {
		replica := startNode(t, nodes)
		client, id := dial(t, replica), dial(t, master).ClusterMyID(ctx).Val()
		testbed.Eventually(t, "the replica knows its master", func() bool { return client.ClusterReplicate(ctx, id).Err() == nil })
		awaitReplication(t, client, "master_link_status:up")
		url, nodes, replicas = url+"addr="+replica.Addr+"&", append(nodes, replica), append(replicas, replica)
		dead = append(dead, id)
	}
	s = newServers(t, cache.Cluster, url, replicas...)
	s.awaitReady(t)
	return s, func() {
		s.tell(t, "ping") // the client now holds a map of the old masters
		for i, master := range old.masters {
			master.Kill()
			testbed.Must(t, dial(t, replicas[i]).Do(ctx, "cluster", "failover", "takeover").Err())
		}
		// Until gossip has reached it, a node names a dead master as an owner of slots.
		for _, replica := range replicas {
			client := dial(t, replica)
			testbed.Eventually(t, "every node knows the new masters", func() bool {
				slots, err := client.Do(ctx, "cluster", "slots").Result()
				return err == nil && !slices.ContainsFunc(dead, func(id string) bool { return strings.Contains(fmt.Sprint(slots), id) })
			})
		}
		s.tell(t, "ping")
	}
}
