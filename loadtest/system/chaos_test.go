//go:build unix

package system

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/redisserver"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/fleet"
	"github.com/stampede/stampede/storage"
)

func TestChaos(t *testing.T) {
	t.Parallel()
	chaosArms(t, 1, 0, 2*time.Millisecond)
}

// chaosArms puts coherent through every fault, until it has answered the given
// number of operations. Two caches that are known to be wrong get one round of
// the same, to show that the test can tell.
func chaosArms(t *testing.T, seed uint64, operations int64, readPause time.Duration) {
	for _, arm := range []struct {
		name, strategy string
		binary         func(testing.TB) string
		correct        bool
		operations     int64
	}{
		{"coherent", "coherent", stampede, true, operations},
		{"layered", "layered", stampede, false, 0},
		{"coherent without the wait", "coherent", withoutWritersWait, false, 0},
	} {
		t.Run(arm.name, func(t *testing.T) {
			t.Parallel()
			c := newChaos(t, arm.binary, arm.strategy, seed, readPause)
			rounds := 1
			for c.round(); c.reads.Load()+c.writes.Load() < arm.operations; rounds++ {
				c.round()
			}
			c.stop()

			var hits int64
			for _, l := range c.lanes {
				hits += l.hits.Load()
			}
			t.Logf("seed %d, %d rounds in %v: %d reads, %d hits, %d outdated; %d writes acknowledged, %d unconfirmed", seed, rounds,
				time.Since(c.began).Round(time.Second), c.reads.Load(), hits, c.checker.Outdated, c.writes.Load(), c.unconfirmed.Load())
			if hits < 1000 || c.writes.Load() < 100 {
				t.Error("too few hits or writes to prove anything")
			}
			testbed.Equal(t, "no read was outdated", c.checker.Outdated == 0, arm.correct)
		})
	}
}

// withoutWritersWait builds a stampede whose coherent acknowledges a write as soon as it is logged.
func withoutWritersWait(t testing.TB) string {
	return buildWithChange(t, "storage/cache/internal/writelog/writer.go", "err = l.await(ctx, receipt)", "_ = receipt")
}

// buildWithChange builds a stampede in which one piece of a file is replaced. An
// overlay keeps any such switch out of the product.
func buildWithChange(t testing.TB, file, piece, replacement string) string {
	original, err := filepath.Abs("../../" + file)
	testbed.Must(t, err)
	source, err := os.ReadFile(original)
	testbed.Must(t, err)
	if strings.Count(string(source), piece) != 1 {
		t.Fatalf("%s no longer has %q exactly once", file, piece)
	}
	dir := t.TempDir()
	mutant, overlay := filepath.Join(dir, "mutant.go"), filepath.Join(dir, "overlay.json")
	replacements, err := json.Marshal(map[string]any{"Replace": map[string]string{original: mutant}})
	testbed.Must(t, err)
	testbed.Must(t, os.WriteFile(overlay, replacements, 0o600))
	testbed.Must(t, os.WriteFile(mutant, []byte(strings.Replace(string(source), piece, replacement, 1)), 0o600))
	binary, err := build(filepath.Join(dir, "stampede"), "-overlay", overlay, module)
	testbed.Must(t, err)
	return binary
}

// chaos is three instances under traffic, each with its own link to Redis. A
// fault lasts until its effect has been seen, however slow the machine is.
type chaos struct {
	*traffic
	t         *testing.T
	random    *rand.Rand
	binary    string
	postgres  string
	redis     *redisserver.Server
	links     []*proxy.Proxy
	instances fleet.Fleet
}

func newChaos(t *testing.T, binary func(testing.TB) string, strategy string, seed uint64, readPause time.Duration) *chaos {
	c := &chaos{t: t, random: rand.New(rand.NewPCG(seed, 0)), postgres: testbed.Postgres(t), redis: testbed.Redis(t), binary: binary(t)}
	for i := range 3 {
		c.links = append(c.links, proxy.New())
		t.Cleanup(c.links[i].Close)
		c.instances = append(c.instances, c.start(i))
	}
	c.traffic = startTraffic(t, strategy, c.instances.URLs(), seed, readPause)
	c.awaitHealth(t)
	return c
}

// start uses a TTL that hides no mistake, and loads that writes can overtake.
func (c *chaos) start(i int) *fleet.Instance {
	backends := storage.Addresses{Postgres: c.postgres, Redis: c.links[i].Route(c.redis.Addr)}
	started, err := fleet.Start(c.t.Context(), c.binary, backends, 1, "--ttl", "1h", "--load-time", "2ms")
	testbed.Must(c.t, err)
	c.t.Cleanup(started.Stop)
	return started[0]
}

// round inflicts each fault once, in a seeded order and on seeded victims.
func (c *chaos) round() {
	faults := []func(victim int){
		c.cutOne, c.cutAll, c.freezeOne, c.delayOne, c.delayAll, c.pause, c.kill, c.restartEmpty, c.restartFromSnapshot,
	}
	for _, i := range c.random.Perm(len(faults)) {
		faults[i](c.random.IntN(len(c.instances)))
		c.setLinks(proxy.Link{})
		c.awaitHealth(c.t)
	}
}

func (c *chaos) setLinks(link proxy.Link) {
	for _, each := range c.links {
		each.Set(link)
	}
}

func (c *chaos) cutOne(victim int) {
	c.links[victim].Set(proxy.Link{Cut: true})
	c.awaitWrites(c.t)
	awaitMore(c.t, 5, "reads bypass the cut link", &c.lanes[victim].bypasses)
}

func (c *chaos) cutAll(victim int) {
	c.setLinks(proxy.Link{Cut: true})
	awaitMore(c.t, 5, "writes are unconfirmed", &c.unconfirmed)
	awaitMore(c.t, 5, "reads bypass the cut links", &c.lanes[victim].bypasses)
}

// freezeOne is a partition that the victim is not told of.
func (c *chaos) freezeOne(victim int) {
	c.links[victim].Set(proxy.Link{Frozen: true})
	c.awaitWrites(c.t)
	if err := c.client(c.links[victim].Route(c.redis.Addr), 100*time.Millisecond).Ping(c.t.Context()).Err(); err == nil {
		c.t.Error("Redis answered over a frozen link")
	}
}

const linkDelay = 10 * time.Millisecond

func (c *chaos) delayOne(victim int) {
	c.links[victim].Set(proxy.Link{Delay: linkDelay})
	began := time.Now()
	testbed.Must(c.t, c.client(c.links[victim].Route(c.redis.Addr), time.Minute).Ping(c.t.Context()).Err())
	if time.Since(began) < 2*linkDelay { // a slow machine can only add to it
		c.t.Error("the link was not delayed")
	}
	c.awaitHealth(c.t)
}

func (c *chaos) delayAll(victim int) {
	c.setLinks(proxy.Link{Delay: linkDelay})
	c.delayOne(victim)
}

// pause has reads waiting when the victim wakes, sent after writes that it slept through.
func (c *chaos) pause(victim int) {
	process := c.instances[victim].Process
	testbed.Must(c.t, process.Signal(syscall.SIGSTOP))
	c.awaitWrites(c.t)
	var late sync.WaitGroup
	var answered atomic.Int64
	for id := range int64(hotKeys) {
		late.Go(func() {
			c.read(c.t.Context(), c.lanes[victim], id+1)
			answered.Add(1)
		})
	}
	c.awaitWrites(c.t)
	testbed.Equal(c.t, "reads that a paused instance answered", answered.Load(), 0)
	testbed.Must(c.t, process.Signal(syscall.SIGCONT))
	late.Wait()
}

func (c *chaos) kill(victim int) {
	testbed.Must(c.t, c.instances[victim].Kill())
	awaitMore(c.t, 1, "requests find the instance dead", &c.lanes[victim].unanswered)
	c.awaitWrites(c.t)
	c.instances[victim] = c.start(victim)
	c.lanes[victim].url.Store(c.instances[victim].URL)
}

func (c *chaos) restartEmpty(int) { c.restartAndFind("") }

func (c *chaos) restartFromSnapshot(int) {
	admin := c.client(c.redis.Addr, time.Minute)
	testbed.Must(c.t, admin.Set(c.t.Context(), "marker", "old", 0).Err())
	testbed.Must(c.t, admin.Save(c.t.Context()).Err())
	c.awaitHealth(c.t) // the writes that the snapshot will undo
	c.restartAndFind("old")
	testbed.Must(c.t, os.Remove(filepath.Join(c.redis.Dir, "dump.rdb")))
}

// restartAndFind tells by a marker what Redis came back with.
func (c *chaos) restartAndFind(marker string) {
	ctx, admin := c.t.Context(), c.client(c.redis.Addr, time.Minute)
	testbed.Must(c.t, admin.Set(ctx, "marker", "new", 0).Err())
	testbed.Must(c.t, c.redis.Restart(ctx))
	testbed.Eventually(c.t, "Redis has loaded", func() bool { return admin.Exists(ctx, "marker").Err() == nil })
	testbed.Equal(c.t, "the marker after a restart", admin.Get(ctx, "marker").Val(), marker)
}

func (c *chaos) client(address string, timeout time.Duration) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: address, ReadTimeout: timeout, MaxRetries: -1})
	c.t.Cleanup(func() { _ = client.Close() })
	return client
}
