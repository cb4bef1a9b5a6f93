//go:build linux && soak

package system

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/redisserver"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/fleet"
	"github.com/stampede/stampede/loadtest/record"
	"github.com/stampede/stampede/storage"
)

// A cache that trusts a late relay gets one round of the same, to show that the test can tell.
func TestSoakFollowChaos(t *testing.T) {
	t.Run("coherent", func(t *testing.T) {
		testbed.Equal(t, "reads outdated past the bound", followChaos(t, stampede(t), *chaosOperations), 0)
	})
	t.Run("trusting a late relay", func(t *testing.T) {
		overlay := testbed.Overlay(t, "../../storage/cache/coherent_relay.go", "return reader.feedCurrent ||", "return true ||")
		binary, err := build(filepath.Join(t.TempDir(), "stampede"), "-overlay", overlay, module)
		testbed.Must(t, err)
		testbed.Equal(t, "it was caught", followChaos(t, binary, 0) > 0, true)
	})
}

const (
	// With this many items, each is written less often than the bound. So the
	// next write cannot hide that one was missed.
	sqlItems      = 300
	sqlWritePause = 20 * time.Millisecond
	// sqlFaultTime outlasts the bound.
	sqlFaultTime = followBound + time.Second
)

// sqlChaos is three instances that are read over HTTP, and written only in SQL.
type sqlChaos struct {
	t         *testing.T
	binary    string
	postgres  *testbed.PostgresServer
	db        *sql.DB      // the writer's, which is not behind the link
	link      *proxy.Proxy // from the instances to Postgres
	redis     *redisserver.Server
	backends  storage.Addresses
	instances [3]atomic.Pointer[fleet.Instance]

	began                time.Time
	reads, stale, writes atomic.Int64
	hits                 [3]atomic.Int64
	mu                   sync.Mutex
	checker              record.Checker
}

// followChaos inflicts every fault until enough reads were checked, and counts the outdated ones.
func followChaos(t *testing.T, binary string, reads int64) (outdated int64) {
	c := &sqlChaos{t: t, binary: binary, postgres: testbed.StartPostgres(t), redis: testbed.Redis(t), began: time.Now()}
	c.db, c.backends.Redis = testbed.SQL(t, c.postgres.URL), "redis://"+c.redis.Addr
	c.backends.Postgres, c.link = behindProxy(t, c.postgres.URL)
	for i := range c.instances {
		c.start(i)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	stop := func() { cancel(); clients.Wait() }
	defer stop()
	clients.Go(func() { c.write(ctx) })
	for reader := range 2 * len(c.instances) {
		clients.Go(func() { c.read(ctx, reader) })
	}

	random := rand.New(rand.NewPCG(*chaosSeed, 0))
	faults := []func(victim int){
		c.kill, c.pause, c.pauseAll, c.disableTriggers,
		func(int) { c.postgres.Restart() },
		func(int) { c.postgres.Crash() },
		func(int) { c.breakLink(proxy.Link{Cut: true}) },
		func(int) { c.breakLink(proxy.Link{Frozen: true}) },
		func(int) { testbed.Must(t, c.redis.Restart(ctx)) },
	}
	for first := true; first || c.reads.Load() < reads; first = false {
		for _, i := range random.Perm(len(faults)) {
			c.awaitHealth()
			faults[i](random.IntN(len(c.instances)))
		}
	}
	c.awaitHealth()
	time.Sleep(sqlFaultTime) // so that whatever the last fault hid is past the bound
	stop()
	c.checker.Finish()
	t.Logf("in %v: %d fresh reads, %d outdated past the bound; %d marked stale; %d writes",
		time.Since(c.began).Round(time.Second), c.reads.Load(), c.checker.Outdated, c.stale.Load(), c.writes.Load())
	return c.checker.Outdated
}

func (c *sqlChaos) start(i int) {
	started, err := fleet.Start(c.t.Context(), c.binary, c.backends, 1, "--ttl", "1h", "--load-time", "2ms")
	testbed.Must(c.t, err)
	c.t.Cleanup(started.Stop)
	c.instances[i].Store(started[0])
}

func (c *sqlChaos) write(ctx context.Context) {
	for n := int64(0); ctx.Err() == nil; n++ {
		time.Sleep(sqlWritePause)
		id := 1 + n%sqlItems
		if version, err := raise(ctx, c.db, id); err == nil {
			c.writes.Add(1)
			c.mu.Lock()
			c.checker.Write(id, version, time.Since(c.began)+followBound)
			c.mu.Unlock()
		}
	}
}

func (c *sqlChaos) read(ctx context.Context, reader int) {
	random, instance := rand.New(rand.NewPCG(*chaosSeed, uint64(reader))), reader%len(c.instances)
	for ctx.Err() == nil {
		id, sent := 1+random.Int64N(sqlItems), time.Since(c.began)
		// A short wait keeps the readers going while loads hang.
		patient, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
		reply, err := testbed.Send(patient, "GET", fmt.Sprint(c.instances[instance].Load().URL, "/coherent/", id), "")
		cancel()
		switch {
		case err != nil || !reply.OK():
			time.Sleep(5 * time.Millisecond)
		case reply.Cache() == "stale":
			c.stale.Add(1)
		default:
			c.reads.Add(1)
			if reply.Cache() == "hit" {
				c.hits[instance].Add(1)
			}
			c.mu.Lock()
			c.checker.Read(id, reply.Version, sent, time.Since(c.began))
			c.mu.Unlock()
		}
	}
}

// awaitHealth returns once writes commit and every instance has most items cached.
func (c *sqlChaos) awaitHealth() {
	awaitMore(c.t, 10, "writes commit", &c.writes)
	for i := range c.hits {
		awaitMore(c.t, 5*sqlItems, "reads are hits", &c.hits[i])
	}
}

// kill takes each instance in turn, and so the relay too.
func (c *sqlChaos) kill(first int) {
	for n := range c.instances {
		victim := (first + n) % len(c.instances)
		testbed.Must(c.t, c.instances[victim].Load().Kill())
		c.start(victim)
	}
}

func (c *sqlChaos) signal(victim int, signal syscall.Signal) {
	testbed.Must(c.t, c.instances[victim].Load().Process.Signal(signal))
}

// pause leaves only one instance running, so it often stops the relay.
func (c *sqlChaos) pause(spared int) {
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGCONT} {
		for victim := range c.instances {
			if victim != spared {
				c.signal(victim, signal)
			}
		}
		if signal == syscall.SIGSTOP {
			time.Sleep(sqlFaultTime)
		}
	}
}

func (c *sqlChaos) pauseAll(int) { c.pause(-1) }

func (c *sqlChaos) breakLink(link proxy.Link) {
	c.link.Set(link)
	time.Sleep(sqlFaultTime)
	c.link.Set(proxy.Link{})
}

func (c *sqlChaos) disableTriggers(int) {
	alter := func(how string) {
		testbed.Eventually(c.t, "the triggers are switched", func() bool {
			_, err := c.db.ExecContext(c.t.Context(), "ALTER TABLE stampede.items "+how+" TRIGGER USER")
			return err == nil // A connection from before a restart fails once.
		})
	}
	alter("DISABLE")
	time.Sleep(sqlFaultTime)
	alter("ENABLE")
}
