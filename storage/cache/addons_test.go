package cache_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

func TestAddOns(t *testing.T) {
	t.Parallel()
	s := standalone(t)
	plain := func(p cache.Profile) bool {
		_, refusals := cache.AddOns{Copies: 2}.For(p)
		return len(refusals) == 0
	}
	t.Run("negative caching", func(t *testing.T) { eachStrategy(t, s, caching, negativeCaching) })
	t.Run("limit", func(t *testing.T) { eachStrategy(t, s, all, limitSheds) })
	t.Run("warm", func(t *testing.T) { eachStrategy(t, s, caching, warmUp) })
	t.Run("bloom", func(t *testing.T) { eachStrategy(t, s, all, bloomFilters) })
	t.Run("gutter", func(t *testing.T) { eachStrategy(t, s, plain, gutter) })
	t.Run("copies", func(t *testing.T) { eachStrategy(t, cluster(t), plain, copies) })
}

func negativeCaching(_ *testing.T, r *rig) {
	r.config.NegativeTTL = never
	a := r.start()
	a.wantUntilCached("new", absent)
	loads := r.origin.loadsOf("new")
	a.wantAs("new", absent, cache.Hit)
	r.wantLoads("new", loads)
	a.write("new", 1)
	a.want("new", 1)
}

func limitSheds(t *testing.T, r *rig) {
	r.config.OriginLimit = 1
	a, load := r.start(), r.origin.hold(t, 1)
	first := a.begin(t.Context(), "k")
	load.await(1)
	wantError(t, a.read(t.Context(), "other").err, cache.ErrOverloaded)
	r.wantLoads("other", 0)
	load.open()
	(<-first).is(t, 1)
	a.want("other", absent)
}

func warmUp(t *testing.T, r *rig) {
	r.config.OriginLimit, r.config.LocalTTL = 1, never
	a := r.start()
	r.origin.set("second", 2)
	testbed.Must(t, a.Warm(t.Context(), "k", "absent", "second"))
	r.origin.onLoad(func(string) error { return errOriginDown })
	a.wantAs("k", 1, cache.Hit)
	a.wantAs("second", 2, cache.Hit)
	wantError(t, a.Warm(t.Context(), "third"), errOriginDown)
}

func gutter(t *testing.T, r *rig) {
	r.config.Gutter, r.config.GutterTTL = embedded(t).admin, never
	a, b := r.startBehindProxy(patient), r.start()
	a.link.Set(proxy.Link{Cut: true})
	a.wantAs("k", 1, cache.Miss)
	a.wantAs("k", 1, cache.Hit)
	b.write("k", 2)
	a.awaitValue("k", 2)
}

func copies(t *testing.T, r *rig) {
	r.config.Copies = 8
	a := r.start()
	a.want("k", 1)
	slots := map[int64]bool{}
	for _, key := range r.redisKeys("k}") {
		slots[r.servers.admin.ClusterKeySlot(t.Context(), key).Val()] = true
	}
	if len(slots) != 8 {
		t.Fatalf("8 copies are in the slots %v", slots)
	}
	a.write("k", absent)
	if left := r.redisKeys("k}"); len(left) > 0 {
		t.Fatalf("a write left %q", left)
	}
}

// withBloom gives the next instance a filter handle of its own.
func (r *rig) withBloom(listKeys func(context.Context) ([]string, error)) *rig {
	r.config.Bloom = cache.NewBloom(r.servers.admin, r.config.Name, 1000, listKeys)
	r.t.Cleanup(r.config.Bloom.Close)
	return r
}

// awaitFiltering waits until absent keys cost no load.
func (r *rig) awaitFiltering(in *instance) {
	n := 0
	testbed.Eventually(r.t, "the filter stops an absent key", func() bool {
		n++
		key := "absent " + strconv.Itoa(n) + time.Now().String()
		in.want(key, absent)
		return r.origin.loadsOf(key) == 0
	})
}

func bloomFilters(t *testing.T, r *rig) {
	a, b := r.withBloom(r.origin.keys).start(), r.withBloom(r.origin.keys).start()
	r.awaitFiltering(a)
	b.want("k", 1)
	a.write("new", 2)
	b.want("new", 2)
	r.origin.set("around", 3)
	testbed.Must(t, a.Invalidate(t.Context(), "around"))
	b.want("around", 3)
}

func TestBloomNeverHidesAnItem(t *testing.T) {
	t.Parallel()
	s := standalone(t)
	r := newRig(t, s, cache.Direct) // every read asks the filter
	listing := newGate(t, 1)
	a := r.withBloom(func(ctx context.Context) ([]string, error) {
		defer listing.pass()
		return r.origin.keys(ctx)
	}).start()
	b := r.withBloom(r.origin.keys).start()
	wantVisible := func(key string) {
		b.want(key, 1)
		r.awaitFiltering(b)
		a.want(key, 1)
		b.want(key, 1)
	}

	a.want("k", 1)
	listing.await(1)
	b.write("during a build", 1)
	b.want("k", 1)
	listing.open()
	wantVisible("during a build")

	s.tell(t, "flushall")
	a.write("after a flush", 1)
	wantVisible("after a flush")
	wantVisible("k")

	s.tell(t, "save")
	a.write("after the snapshot", 1)
	s.restart(t)
	wantVisible("after the snapshot")
}

func TestRefusalsGiveTheReason(t *testing.T) {
	type config = cache.Config[int]
	client := open(t, cache.Connection{URL: embedded(t).url})
	for _, c := range []struct {
		strategy cache.Strategy
		change   func(*config)
		reason   string
	}{
		{"quick", func(*config) {}, "choose from simple, "},
		{cache.Direct, func(c *config) { c.Jitter = 0.1 }, "jitter: it caches nothing"},
		{cache.Direct, func(c *config) { c.NegativeTTL = 1 }, "negative caching: it caches nothing"},
		{cache.Memory, func(c *config) { c.Copies = 2 }, "copies: it keeps nothing in Redis"},
		{cache.Coherent, func(c *config) { c.Copies = 2 }, "copies: a write holds a key in one place"},
		{cache.Hybrid, func(c *config) { c.Gutter = client }, "a gutter: a write holds a key in one place"},
		{cache.Simple, func(c *config) { c.Jitter = 2 }, "between 0 and 1"},
		{cache.Simple, func(c *config) { c.Redis = nil }, "needs Redis"},
		{cache.Simple, func(c *config) { c.TTL = 0 }, "TTL must be"},
		{cache.Simple, func(c *config) { c.Name = "{a}" }, "no braces"},
		{cache.Simple, func(c *config) { c.Source.Load = nil }, "Load is not set"},
		{cache.Locked, func(c *config) { c.LockTTL = -1 }, "LockTTL must be"},
		{cache.Coherent, func(c *config) { c.ReadLease = time.Millisecond }, "at least 50ms"},
	} {
		given := config{Name: "n", TTL: never, Redis: client, Source: newOrigin().source()}
		c.change(&given)
		if _, err := cache.New(c.strategy, given); err == nil || !strings.Contains(err.Error(), c.reason) {
			t.Errorf("%s: got %v, want %q", c.strategy, err, c.reason)
		}
	}
}

func TestWritesNeedTheirSource(t *testing.T) {
	r := newRig(t, nil, cache.Memory)
	r.config.Source = cache.Source[int]{Load: r.origin.load}
	a := r.startOn(nil)
	_, err := a.Put(t.Context(), "k", 2)
	wantError(t, err, errors.ErrUnsupported)
	wantError(t, a.Delete(t.Context(), "k"), errors.ErrUnsupported)
}

func TestLocalMemoryIsBounded(t *testing.T) {
	t.Parallel()
	const fit, keys = 10, 100
	eachStrategy(t, standalone(t), promising(cache.LocalCopies), func(t *testing.T, r *rig) {
		r.config.MaxMemory, r.config.Weigh = fit<<20, func(int) int { return 1 << 20 }
		r.config.LocalTTL, r.config.ReadLease = never, never
		a := r.start()
		for i := range keys {
			r.origin.set(strconv.Itoa(i), 1)
			testbed.Must(t, a.Warm(t.Context(), strconv.Itoa(i)))
		}
		for _, key := range r.redisKeys("}") { // This leaves only the values in memory.
			testbed.Must(t, r.servers.admin.Del(t.Context(), key).Err())
		}
		r.origin.onLoad(func(string) error { return errOriginDown })
		testbed.Eventually(t, "only what fits is held", func() bool {
			held := 0
			for i := range keys {
				if a.read(t.Context(), strconv.Itoa(i)).err == nil {
					held++
				}
			}
			return held > 0 && held <= fit
		})
	})
}
