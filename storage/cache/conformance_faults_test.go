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

// shortLock is for tests in which a lock may lose its holder.
const shortLock = 200 * time.Millisecond

func loadFails(t *testing.T, r *rig) {
	a := r.start()
	for _, fault := range []func(string) error{
		func(string) error { return errOriginDown },
		func(string) error { panic("in the load") },
	} {
		r.origin.onLoad(fault)
		if got := a.read(t.Context(), "k"); got.err == nil {
			t.Fatalf("a failed load gave %+v", got)
		}
		if locks := r.locks(); len(locks) > 0 {
			t.Fatalf("a failed load left %q", locks)
		}
	}
	r.origin.onLoad(nil)
	a.wantAs("k", 1, cache.Miss)
}

func loadHangs(t *testing.T, r *rig) {
	r.config.Timeout = 100 * time.Millisecond
	a := r.start()
	load := r.origin.hold(t, 1)
	var got reading
	// On a busy machine the time can be over before a load has begun.
	testbed.Eventually(t, "a read has its load", func() bool {
		got = a.read(t.Context(), "k")
		return load.arrived.Load() > 0 || !errors.Is(got.err, cache.ErrWaitTimeout)
	})
	wantError(t, got.err, context.DeadlineExceeded)
	a.awaitValue("k", 1)
}

func originFailsAfterExpiry(t *testing.T, r *rig) {
	r.config.TTL, r.config.MaxAge, r.config.StaleWhileRevalidate = 20*time.Millisecond, time.Millisecond, time.Millisecond
	r.config.StaleIfError, r.config.ReadLease = never, never
	a := r.start()
	a.want("k", 1)
	r.origin.onLoad(func(string) error { return errOriginDown })
	if r.Promises(cache.StaleIfError) {
		testbed.Eventually(t, "a stale value outlives a failed load", func() bool {
			return a.want("k", 1) == cache.Stale && r.origin.loadsOf("k") > 1
		})
		a.wantAs("k", 1, cache.Stale)
	} else {
		testbed.Eventually(t, "the value expires", func() bool { return errors.Is(a.read(t.Context(), "k").err, errOriginDown) })
	}
	r.origin.set("k", 2)
	r.origin.onLoad(nil)
	a.awaitValue("k", 2)
}

func loadOutlastsLock(t *testing.T, r *rig) {
	a, b := r.start(), r.start()
	slow := r.origin.hold(t, 1)
	first := a.begin(t.Context(), "k")
	slow.await(1)
	lock := r.locks()[0]
	testbed.Must(t, r.servers.admin.Del(t.Context(), lock).Err()) // as if it had run out

	successor := r.origin.hold(t, 1)
	second := b.begin(t.Context(), "k")
	successor.await(1)
	token := r.servers.admin.Get(t.Context(), lock).Val()
	slow.open()
	(<-first).is(t, 1)
	if now := r.servers.admin.Get(t.Context(), lock).Val(); now != token || token == "" {
		t.Fatalf("the successor's lock went from %q to %q", token, now)
	}
	successor.open()
	(<-second).is(t, 1)
}

func waitForLockEnds(t *testing.T, r *rig) {
	load := r.origin.hold(t, 1)
	holder := r.start().begin(t.Context(), "k")
	load.await(1)
	r.config.Timeout = 100 * time.Millisecond
	wantError(t, r.start().read(t.Context(), "k").err, cache.ErrWaitTimeout)
	r.wantLoads("k", 1)
	load.open()
	(<-holder).is(t, 1)
}

func lockHolderDies(t *testing.T, r *rig) {
	r.config.LockTTL = shortLock
	a, b := r.startBehindProxy(patient), r.start()
	load := r.origin.hold(t, 1)
	a.begin(t.Context(), "k")
	load.await(1)
	a.link.Set(proxy.Link{Cut: true})
	b.wantAs("k", 1, cache.Miss)
}

func readerIsCutOff(_ *testing.T, r *rig) {
	r.config.LockTTL = shortLock
	a, b := r.start(), r.startBehindProxy(patient)
	r.origin.set("unread", 1)
	b.wantUntilCached("k", 1)
	b.wantUntilCached("unread", 1)
	b.link.Set(proxy.Link{Cut: true})
	a.write("unread", 2)
	a.write("k", 2)
	b.want("k", 2)
	b.link.Set(proxy.Link{})
	b.wantUntilCached("k", 2)
	b.wantUntilCached("unread", 2)
}

func writerIsCutOff(t *testing.T, r *rig) {
	r.config.LockTTL, r.config.LocalTTL = shortLock, time.Millisecond
	a, b := r.startBehindProxy(patient), r.start()
	b.wantUntilCached("k", 1)
	a.link.Set(proxy.Link{Cut: true})
	_, err := a.Put(t.Context(), "k", 2)
	if !durable(r.Profile) {
		if err == nil || errors.Is(err, cache.ErrUnconfirmed) {
			t.Fatalf("a write that went nowhere gave %v", err)
		}
		return
	}
	wantError(t, err, cache.ErrUnconfirmed)
	a.link.Set(proxy.Link{})
	b.awaitValue("k", 2) // long before the TTL
}

func redisFreezes(t *testing.T, r *rig) {
	const limit, readers = 3, 10
	r.config.OriginLimit, r.config.LockTTL = limit, shortLock
	a := r.startBehindProxy("read_timeout=400ms")
	a.wantUntilCached("k", 1)
	a.link.Set(proxy.Link{Frozen: true})

	load, results := r.origin.hold(t, readers), make(chan reading, readers)
	for i := range readers {
		go func() { results <- a.read(t.Context(), strconv.Itoa(i)) }()
	}
	for range readers - limit {
		wantError(t, (<-results).err, cache.ErrOverloaded)
	}
	load.open()
	for range limit {
		if outcome := (<-results).is(t, absent); outcome != cache.Bypass {
			t.Fatalf("a read without Redis was a %v", outcome)
		}
	}

	a.link.Set(proxy.Link{})
	testbed.Eventually(t, "Redis is used again", func() bool { return a.want("0", absent) != cache.Bypass })
}

func garbage(t *testing.T, r *rig) {
	admin, ctx := r.servers.admin, t.Context()
	r.start().wantUntilCached("k", 1)
	pattern := "{0:k}"
	if keepsVersions(r.Profile) {
		pattern += ":guard"
	}
	key := r.redisKeys(pattern)[0]
	build, good := "any", strings.Repeat("x", 50)
	for field, value := range admin.HGetAll(ctx, key).Val() {
		build, good = field, value
	}
	store := func(data string) func() error {
		return func() error { return errors.Join(admin.Del(ctx, key).Err(), admin.HSet(ctx, key, build, data).Err()) }
	}
	for _, spoil := range []func() error{
		store(""), store(`{"an older format": 7}`), store(good + "}"),
		store(good[:40]), // less than a header
		func() error { return admin.Set(ctx, key, good, 0).Err() },
		func() error { return errors.Join(admin.Del(ctx, key).Err(), admin.LPush(ctx, key, "a list").Err()) },
	} {
		testbed.Must(t, spoil())
		a := r.start()
		a.wantAs("k", 1, cache.Miss)
		a.wantUntilCached("k", 1)
		if ttl := admin.PTTL(ctx, key).Val(); ttl <= 0 {
			t.Fatalf("the key was not repaired: its TTL is %v", ttl)
		}
	}
}

func everyKeyExpires(t *testing.T, r *rig) {
	const forEver = -1 // as PTTL has it
	r.config.TTL, r.config.NegativeTTL, r.config.Jitter = 500*time.Millisecond, time.Millisecond, 1
	a, n, seen := r.start(), 0, 0
	testbed.Eventually(t, "enough keys were seen alive", func() bool {
		for range 10 {
			n++
			r.origin.set(strconv.Itoa(n), n%5)
			a.want(strconv.Itoa(n), n%5)
		}
		for _, key := range r.redisKeys("") {
			ttl, err := r.servers.admin.PTTL(t.Context(), key).Result()
			if err != nil || ttl == forEver {
				t.Fatalf("%s has no TTL (error %v)", key, err)
			}
			seen++
		}
		return seen >= 15
	})
}
