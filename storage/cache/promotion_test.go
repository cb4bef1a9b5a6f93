package cache_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/redisserver"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// promotion is a master and its replica. After promote both take writes, as they
// do for a moment in a real failover, and each client moves when the test says so.
type promotion struct {
	*servers
	old, next *redisserver.Server
}

func newPromotion(t *testing.T, s *servers, shard int) promotion {
	p := promotion{s, s.masters[shard], startRedis(t, "replicaof "+hostAndPort(s.masters[shard]))}
	awaitReplication(t, dial(t, p.next), "master_link_status:up")
	return p
}

// awaitCopy returns once replica has all that master has now.
func awaitCopy(t *testing.T, master, replica *redisserver.Server) {
	mark, client := rand.Text(), dial(t, replica)
	testbed.Must(t, dial(t, master).Set(t.Context(), mark, 1, 0).Err())
	testbed.Eventually(t, "the replica has caught up", func() bool { return client.Exists(t.Context(), mark).Val() == 1 })
}

func (p promotion) promote(t *testing.T) {
	awaitCopy(t, p.old, p.next)
	testbed.Must(t, dial(t, p.next).Do(t.Context(), "replicaof", "no", "one").Err())
}

// client leads to the old master until move is called.
func (p promotion) client(t *testing.T) (client redis.UniversalClient, move func()) {
	var mu sync.Mutex
	var toOld []net.Conn
	moved := false
	dialer := func(_ context.Context, network, address string) (net.Conn, error) {
		mu.Lock()
		defer mu.Unlock()
		if moved && address == p.old.Addr {
			address = p.next.Addr
		}
		conn, err := net.Dial(network, address)
		if err == nil && address == p.old.Addr {
			toOld = append(toOld, conn)
		}
		return conn, err
	}
	if p.mode == cache.Ring {
		shards := map[string]string{"a": p.masters[0].Addr, "b": p.masters[1].Addr}
		client = redis.NewRing(&redis.RingOptions{Addrs: shards, Dialer: dialer, MaxRetries: -1, ReadTimeout: time.Minute})
	} else {
		client = redis.NewClient(&redis.Options{Addr: p.old.Addr, Dialer: dialer, MaxRetries: -1, ReadTimeout: time.Minute})
	}
	t.Cleanup(func() { _ = client.Close() })
	return client, func() {
		mu.Lock()
		defer mu.Unlock()
		for _, conn := range toOld {
			_ = conn.Close()
		}
		moved, toOld = true, nil
	}
}

// fencedRigs is a fleet for each strategy that must come through a failover.
func fencedRigs(t *testing.T, s *servers) (rigs []*rig) {
	for _, profile := range cache.Profiles() {
		if fenced(profile) {
			rigs = append(rigs, newRig(t, s, profile.Strategy))
		}
	}
	return rigs
}

// The reader moves to the new master at once. The writer follows after so many
// round trips, or inside its commit, and within half a lease as the guarantee assumes.
func TestFailoverAtEachStepOfAWrite(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) promotion{
		"standalone":   func(t *testing.T) promotion { return newPromotion(t, standalone(t), 0) },
		"first shard":  func(t *testing.T) promotion { return newPromotion(t, ring(t), 0) },
		"second shard": func(t *testing.T) promotion { return newPromotion(t, ring(t), 1) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := start(t)
			var writes []func()
			for trips := range int64(4) {
				for _, r := range fencedRigs(t, p.servers) {
					writes = append(writes, prepareWriteAcross(p, r, trips))
				}
			}
			p.promote(t)
			var running sync.WaitGroup
			for _, write := range writes {
				running.Go(write)
			}
			running.Wait()
		})
	}
}

// prepareWriteAcross caches some keys, and returns the write that is to follow
// the promotion. With zero trips its writer moves inside the commit.
func prepareWriteAcross(p promotion, r *rig, trips int64) (write func()) {
	const lease = 3 * time.Second
	r.config.ReadLease = lease
	t, keys := r.t, r.origin.fill("", 8, 1) // These are on both shards of a Ring.
	readerClient, moveReader := p.client(t)
	writerClient, moveWriter := p.client(t)
	var tripsLeft atomic.Int64
	addHook(writerClient, afterReply(func(commands ...redis.Cmder) {
		if mentioning(r.config.Name, commands) > 0 && tripsLeft.Add(-1) == 0 {
			moveWriter()
		}
	}))
	reader, writer := r.startOn(readerClient), r.startOn(writerClient)
	testbed.Must(t, reader.Warm(t.Context(), keys...))
	testbed.Must(t, writer.Check(t.Context()))

	return func() {
		defer time.AfterFunc(lease/6, moveWriter).Stop()
		moveReader()
		_ = reader.Warm(t.Context(), keys...)
		tripsLeft.Store(trips)
		err := writer.Update(t.Context(), keys, func(context.Context) error {
			if trips == 0 {
				moveWriter()
			}
			_ = reader.Warm(t.Context(), keys...)
			r.origin.fill("", len(keys), 2)
			return nil
		})
		moveWriter()
		if errors.Is(err, cache.ErrUnconfirmed) {
			err = writer.Close(t.Context()) // This pays what the writer owes.
		}
		// Old values must stay away once the reader trusts the new master, too.
		for began := time.Now(); err == nil && time.Since(began) < time.Minute; time.Sleep(lease / 20) {
			var got map[string]int
			hits := reader.Stats().Hits
			if got, err = reader.GetMany(t.Context(), keys); slices.Contains(slices.Collect(maps.Values(got)), 1) {
				err = fmt.Errorf("read %v after the write", got)
			} else if reader.Stats().Hits == hits+int64(len(keys)) {
				return
			}
		}
		t.Errorf("%s, moving after %d trips, has no hits of the new value: %v", r.Strategy, trips, err)
	}
}

// A writer that is still on the old master cannot reach what the new one stores.
func TestANewMasterStoresNothingAtFirst(t *testing.T) {
	t.Parallel()
	p := newPromotion(t, standalone(t), 0)
	rigs := fencedRigs(t, p.servers)
	for _, r := range rigs {
		r.start().wantUntilCached("k", 1)
	}
	p.promote(t)
	for _, r := range rigs {
		writer := r.start()
		r.config.ReadLease = never
		reader := r.startOn(dial(t, p.next))
		reader.tryToCache()
		writer.write("k", 2)
		reader.wantAs("k", 2, cache.Bypass)
	}
}

// The old master becomes a replica that lags, and a reader's connections still lead to it.
func TestReaderIsLeftOnADemotedMaster(t *testing.T) {
	t.Parallel()
	p, replication := newPromotion(t, standalone(t), 0), proxy.New()
	t.Cleanup(replication.Close)
	rigs := fencedRigs(t, p.servers)
	var readers, writers []*instance
	for _, r := range rigs {
		readers = append(readers, r.start())
		readers[len(readers)-1].wantUntilCached("k", 1)
	}
	p.promote(t)
	host, port, _ := net.SplitHostPort(replication.Route(p.next.Addr))
	p.tell(t, "replicaof", host, port)
	for _, r := range rigs {
		writers = append(writers, r.startOn(dial(t, p.next)))
		writers[len(writers)-1].wantUntilCached("k", 1)
	}
	awaitCopy(t, p.next, p.old)
	replication.Set(proxy.Link{Frozen: true})
	for i, writer := range writers {
		readers[i].tryToCache()
		writer.write("k", 2)
		readers[i].want("k", 2)
	}
}

// A backup changes the server's replication id, though nothing goes back in time.
func TestABackupKeepsTheCacheWarm(t *testing.T) {
	t.Parallel()
	s := standalone(t)
	rigs := fencedRigs(t, s)
	var fleet []*instance
	for _, r := range rigs {
		fleet = append(fleet, r.start())
		fleet[len(fleet)-1].wantUntilCached("k", 1)
		r.origin.fail()
	}
	id := func() string {
		return s.admin.(*redis.Client).InfoMap(t.Context(), "replication").Item("Replication", "master_replid")
	}
	before := id()
	host, port, _ := net.SplitHostPort(s.masters[0].Addr)
	testbed.Must(t, exec.CommandContext(t.Context(), testbed.Program(t, "redis-cli"), "-h", host, "-p", port, "--rdb", filepath.Join(t.TempDir(), "backup.rdb")).Run())
	testbed.Equal(t, "the replication id has changed", id() != before, true)
	for i, in := range fleet {
		testbed.Must(t, in.Check(t.Context())) // This renews a read lease.
		in.wantAs("k", 1, cache.Hit)
		if rigs[i].Promises(cache.OneLoadPerFleet) {
			rigs[i].start().wantAs("k", 1, cache.Hit)
		}
	}
}
