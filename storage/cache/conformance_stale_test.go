package cache_test

import (
	"context"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

const shortTTL = 40 * time.Millisecond

// expiring makes values go stale soon, and be served only if the origin fails.
func (r *rig) expiring() *rig {
	r.config.TTL, r.config.Jitter = shortTTL, cache.Off
	r.config.StaleWhileRevalidate, r.config.StaleIfError = time.Millisecond, never
	return r
}

// outlive returns once a value that was loaded before the call is past ttl.
func outlive(ttl time.Duration) { time.Sleep(ttl + 5*time.Millisecond) }

func staleOnEveryInstance(_ *testing.T, r *rig) {
	a := r.expiring().start()
	a.want("k", 1)
	r.origin.fail()
	outlive(shortTTL)
	r.start().wantAs("k", 1, cache.Stale) // This one has never had the value.
	a.wantAs("k", 1, cache.Stale)
}

func staleWhileOriginHangs(t *testing.T, r *rig) {
	r.config.Timeout = never
	a, b := r.expiring().start(), r.start()
	a.want("k", 1)
	hung := r.origin.hold(t, 100)
	outlive(shortTTL)
	testbed.Eventually(t, "a reader with little time is answered", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		return a.read(ctx, "k") == reading{1, cache.Stale, nil}
	})
	hung.await(1)
	for _, in := range []*instance{a, b, a, b} {
		in.wantAs("k", 1, cache.Stale)
	}
	r.wantLoads("k", 2)
}

// The first read after the outage gets the new row, however rarely the key is read.
func staleEndsWithTheOutage(t *testing.T, r *rig) {
	a := r.expiring().start()
	onSomeKey(t, "the first read after an outage is fresh", func(key string) bool {
		r.origin.set(key, 1)
		a.want(key, 1)
		r.origin.fail()
		outlive(shortTTL)
		a.wantAs(key, 1, cache.Stale)
		r.origin.onLoad(nil)
		r.origin.set(key, 2)
		outlive(2 * shortTTL) // The back-off is at most one TTL.
		return a.read(t.Context(), key) == reading{2, cache.Miss, nil}
	})
}

func staleBacksOff(t *testing.T, r *rig) {
	const ttl = 400 * time.Millisecond
	r.expiring().config.TTL = ttl
	fleet := []*instance{r.start(), r.start(), r.start()}
	fleet[0].want("k", 1)
	r.origin.fail()
	outlive(2 * ttl) // The pause is now at its longest.
	began, before := time.Now(), r.origin.loadsOf("k")
	for i := range 90 {
		fleet[i%len(fleet)].wantAs("k", 1, cache.Stale)
	}
	if loads, took := r.origin.loadsOf("k")-before, time.Since(began); loads > 1+int(took/ttl) {
		t.Fatalf("a failing origin got %d loads in %v, which is more than a healthy one", loads, took)
	}
}

func staleHasExceptions(t *testing.T, r *rig) {
	for name, prepare := range map[string]func(*rig){
		"an absence":        func(r *rig) { r.config.NegativeTTL = shortTTL; r.origin.set("k", absent) },
		"a TTL from TTLFor": func(r *rig) { r.config.TTLFor = func(string, int) time.Duration { return shortTTL } },
		"Off":               func(r *rig) { r.config.StaleIfError = cache.Off },
		"past its window":   func(r *rig) { r.config.StaleIfError = time.Millisecond },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, r.servers, r.Strategy).expiring()
			prepare(r)
			a := r.start()
			a.want("k", r.origin.row("k"))
			r.origin.fail()
			outlive(shortTTL)
			wantError(t, a.read(t.Context(), "k").err, errOriginDown)
			wantError(t, r.start().read(t.Context(), "k").err, errOriginDown)
		})
	}
	t.Run("a written key", func(t *testing.T) {
		r := newRig(t, r.servers, r.Strategy).expiring()
		a := r.start()
		a.want("k", 1)
		r.origin.fail()
		outlive(shortTTL)
		a.wantAs("k", 1, cache.Stale)
		r.start().write("k", 2)
		wantError(t, a.read(t.Context(), "k").err, errOriginDown)
	})
}

func negativeCachingIsOff(_ *testing.T, r *rig) {
	r.config.NegativeTTL = cache.Off
	a := r.start()
	for range 3 {
		a.want("new", absent)
	}
	r.origin.set("new", 1)
	a.want("new", 1)
}

func ttlFor(t *testing.T, r *rig) {
	const long = time.Minute
	ttls := map[string]time.Duration{"short": shortTTL, "zero": 0, "negative": -1}
	r.config.TTLFor = func(key string, _ int) time.Duration {
		if ttl, listed := ttls[key]; listed {
			return ttl
		}
		return long
	}
	r.config.Jitter, r.config.LocalTTL = 0.5, never
	a := r.start()
	for key, ttl := range ttls {
		r.origin.set(key, 1)
		testbed.Must(t, a.Warm(t.Context(), key))
		r.origin.set(key, 2)
		if ttl > 0 {
			outlive(ttl)
		}
		a.want(key, 2)
	}

	keys := r.origin.fill("long ", 30, 1)
	testbed.Must(t, a.Warm(t.Context(), keys...))
	a.wantUntilCached(keys[0], 1)
	for _, key := range r.redisKeys("{0:long *}") {
		if ttl := r.servers.admin.PTTL(t.Context(), key).Val(); ttl > long || ttl <= 0 {
			t.Fatalf("TTLFor gave %v, and Redis keeps the value for %v", long, ttl)
		}
	}
}
