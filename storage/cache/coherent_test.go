package cache_test

import (
	"context"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

func coherentRig(t *testing.T) *rig {
	t.Parallel()
	return newRig(t, standalone(t), cache.Coherent)
}

// Not parallel: allocations are counted for the whole process.
func TestCoherentHitIsFree(t *testing.T) {
	r := newRig(t, embedded(t), cache.Coherent)
	r.config.ReadLease = never
	var sent atomic.Int64
	a := r.start(afterReply(func(commands ...redis.Cmder) {
		if name := commands[0].Name(); name != "hello" && name != "client" {
			sent.Add(1)
		}
	}))
	a.wantUntilCached("k", 1)
	before, ctx := sent.Load(), t.Context()
	allocations := testing.AllocsPerRun(20_000, func() {
		if _, outcome, _ := a.Get(ctx, "k"); outcome != cache.Hit {
			t.Fatal(outcome)
		}
	})
	if commands := sent.Load() - before; allocations != 0 || commands != 0 {
		t.Fatalf("a hit allocates %v times; hits sent %d commands", allocations, commands)
	}
}

func TestCoherentRefreshesEarlyInTheBackground(t *testing.T) {
	r := coherentRig(t)
	r.config.TTL, r.config.ReadLease = 400*time.Millisecond, never
	a, n := r.start(), 0
	// A busy machine can sleep through the time for a refresh: then try another key.
	testbed.Eventually(t, "a read sets off a refresh", func() bool {
		n++
		key := strconv.Itoa(n)
		r.origin.set(key, 1)
		r.origin.onLoad(slowLoad)
		a.want(key, 1)
		r.origin.onLoad(nil)
		r.origin.set(key, 2)
		got := reading{outcome: cache.Hit}
		for ; got.outcome == cache.Hit; time.Sleep(time.Millisecond) {
			got = a.read(t.Context(), key)
		}
		if got.outcome != cache.Early {
			return false
		}
		got.is(t, 1) // it did not wait for the new row
		testbed.Eventually(t, "the refresh loads", func() bool { return r.origin.loadsOf(key) == 2 })
		a.awaitValue(key, 2)
		return true
	})
}

// With leases that do not run out, a write can only time out or be confirmed.
func TestCoherentWriterWaitsForEveryLease(t *testing.T) {
	r := coherentRig(t)
	r.config.ReadLease = never
	a, b := r.start(), r.startBehindProxy(patient)
	b.wantUntilCached("k", 1)
	a.wantUntilCached("k", 1)
	r.config.Timeout = 300 * time.Millisecond
	impatient := r.start()
	testbed.Eventually(t, "all three listen, since no renewal will bring what they miss", func() bool {
		return len(r.servers.admin.PubSubChannels(t.Context(), "*:instance:*").Val()) == 3
	})
	wantUnconfirmed := func(value int) {
		t.Helper()
		_, err := impatient.Put(t.Context(), "other", value)
		wantError(t, err, cache.ErrUnconfirmed)
		wantError(t, err, context.DeadlineExceeded)
	}
	wantUnconfirmed(1) // a new epoch: somebody may hold a lease from the last

	testbed.Must(t, r.servers.admin.HSet(t.Context(), r.redisKeys(":state")[0], "quiet", 0).Err())
	a.write("k", 2)
	b.want("k", 2)

	b.link.Set(proxy.Link{Frozen: true})
	wantUnconfirmed(2)
	b.link.Set(proxy.Link{})
	a.write("k", 3)
	b.want("k", 3)

	testbed.Must(t, b.Close(t.Context())) // hands its lease back
	a.write("k", 4)
}

func TestCoherentDropsEverythingWhenItMissedWrites(t *testing.T) {
	for name, lose := range map[string]func(*rig){
		"new epoch":   func(r *rig) { r.servers.tell(r.t, "flushall") },
		"trimmed log": func(r *rig) { r.servers.tell(r.t, "xtrim", r.redisKeys(":notices")[0], "maxlen", 0) },
	} {
		t.Run(name, func(t *testing.T) {
			r := coherentRig(t)
			var renewals atomic.Int64
			link := proxy.New()
			t.Cleanup(link.Close)
			client := open(t, cache.Connection{URL: r.servers.url + patient, Route: link.Route})
			client.AddHook(afterReply(func(commands ...redis.Cmder) {
				if commands[0].Name() == "evalsha" && commands[0].Err() == nil { // B is idle otherwise
					renewals.Add(1)
				}
			}))
			a, b := r.start(), r.startOn(client)
			b.wantUntilCached("k", 1)
			link.Set(proxy.Link{Cut: true})
			a.write("k", 2)
			lose(r)
			a.write("other", 1)

			before := renewals.Load()
			link.Set(proxy.Link{})
			testbed.Eventually(t, "B has a lease again", func() bool { return renewals.Load() > before+1 })
			b.wantUntilCached("k", 2)
		})
	}
}

func TestCoherentReplacesASilentInbox(t *testing.T) {
	r := coherentRig(t)
	var swallowed atomic.Bool
	client := redis.NewClient(&redis.Options{Dialer: func(context.Context, string, string) (net.Conn, error) {
		conn, err := net.Dial("tcp", r.servers.masters[0].Addr)
		return swallowsFirstSubscription{conn, &swallowed}, err
	}})
	t.Cleanup(func() { _ = client.Close() })
	r.startOn(client)
	testbed.Eventually(t, "it has subscribed again", func() bool {
		return swallowed.Load() && len(r.servers.admin.PubSubChannels(t.Context(), r.config.Name+"*:instance:*").Val()) == 1
	})
}

type swallowsFirstSubscription struct {
	net.Conn
	swallowed *atomic.Bool
}

func (c swallowsFirstSubscription) Write(command []byte) (int, error) {
	if strings.Contains(string(command), "subscribe") && !c.swallowed.Swap(true) {
		return len(command), nil
	}
	return c.Conn.Write(command)
}

func TestCoherentDefaults(t *testing.T) {
	r := coherentRig(t)
	r.config.OriginWait = time.Millisecond
	a := r.start()
	a.wantUntilCached("absent", absent)
	r.wantLoads("absent", 1)

	for i := range 30 {
		a.want("spread "+strconv.Itoa(i), absent)
	}
	longest := time.Duration(0)
	for _, key := range r.redisKeys("{0:spread *}") {
		longest = max(longest, r.servers.admin.PTTL(t.Context(), key).Val())
	}
	if longest <= never || longest > never*11/10 {
		t.Fatalf("the longest TTL is %v, want up to 10%% over %v", longest, never)
	}

	load := r.origin.hold(t, 256)
	for i := range 256 {
		a.begin(t.Context(), strconv.Itoa(i))
	}
	load.await(256)
	if err := a.read(t.Context(), "k").err; err == nil || !strings.Contains(err.Error(), "256 loads") {
		t.Fatalf("load 257 gave %v", err)
	}
}
