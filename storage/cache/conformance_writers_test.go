package cache_test

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// saving starts an instance behind a proxy, whose Save is step. The step calls
// commit where the origin is to take the write.
func (r *rig) saving(step func(commit func()) error, hooks ...redis.Hook) *instance {
	writer := *r
	writer.config.Source.Save = func(_ context.Context, key string, value int) (int, error) {
		return value, step(func() { r.origin.set(key, value) })
	}
	return writer.startBehindProxy(patient, hooks...)
}

// tryToCache reads "k" often enough for any strategy to keep it, if it would.
func (in *instance) tryToCache() {
	for range 3 {
		in.read(context.Background(), "k")
	}
}

func update(t *testing.T, r *rig) {
	type transaction struct{}
	a, b, keys := r.start(), r.start(), r.origin.fill("", 8, 1)
	readers := []*instance{a}
	if r.Promises(cache.SharedWrites) {
		readers = append(readers, b)
	}
	for round, result := range []error{nil, errOriginDown} { // A commit that reports an error may have happened.
		for _, in := range readers {
			testbed.Must(t, in.Warm(t.Context(), keys...))
		}
		ctx, cancel := context.WithCancel(context.WithValue(t.Context(), transaction{}, true))
		wantError(t, a.Update(ctx, append(keys, keys[0]), func(ctx context.Context) error {
			cancel()
			if _, bounded := ctx.Deadline(); !bounded || ctx.Err() != nil || ctx.Value(transaction{}) == nil {
				t.Error("the commit needs a deadline and the caller's values, but not its cancellation")
			}
			r.origin.fill("", len(keys), 2+round)
			return result
		}), result)
		for _, in := range readers {
			in.wantPage(keys, 2+round)
		}
	}

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, a.Update(ended, keys, func(context.Context) error { return errOriginDown }), context.Canceled)
}

// A dead writer sends nothing more to Redis, and begins no commit.
func writerDies(t *testing.T, r *rig) {
	b := r.start()
	// This lease is never renewed, so the writer's only round trips are those of its write.
	r.config.ReadLease = never
	for step, when := range []string{"after a trip", "after two trips", "before its commit lands", "after its commit"} {
		b.wantUntilCached("k", r.origin.row("k"))
		var writer *instance
		var tripsLeft atomic.Int64
		var dead atomic.Bool
		die := func() {
			dead.Store(true)
			writer.link.Set(proxy.Link{Cut: true})
		}
		writer = r.saving(func(commit func()) error {
			if dead.Load() {
				return errOriginDown
			}
			if when == "before its commit lands" {
				die()
			}
			b.tryToCache()
			commit()
			die()
			return nil
		}, afterReply(func(commands ...redis.Cmder) {
			if mentioning(r.config.Name, commands) > 0 && tripsLeft.Add(-1) == 0 {
				die()
			}
		}))
		testbed.Must(t, writer.Check(t.Context()))
		if step < 2 {
			tripsLeft.Store(int64(step + 1))
		}
		if <-writer.put("k", 2+step) == nil {
			t.Fatalf("a writer that died %s was acknowledged", when)
		}
		b.want("k", r.origin.row("k"))

		for _, hold := range r.locks() {
			if ttl := r.servers.admin.PTTL(t.Context(), hold).Val(); ttl < 0 || ttl > 2*r.config.Timeout {
				t.Fatalf("a writer that died %s left a hold for %v", when, ttl)
			}
		}
		r.endHolds()
		r.endLeasesLongerThan(time.Minute)
		b.wantUntilCached("k", r.origin.row("k"))
	}
}

// endLeasesLongerThan stands in for the wait until a dead instance's read lease has run out.
func (r *rig) endLeasesLongerThan(limit time.Duration) {
	for _, state := range r.redisKeys(":state") {
		for name, ends := range r.servers.admin.HGetAll(r.t.Context(), state).Val() {
			if millis, _ := strconv.ParseInt(ends, 10, 64); strings.HasPrefix(name, "instance:") && time.Until(time.UnixMilli(millis)) > limit {
				testbed.Must(r.t, r.servers.admin.HDel(r.t.Context(), state, name).Err())
			}
		}
	}
}

// A commit can succeed after its writer gave up.
func lateCommit(t *testing.T, r *rig) {
	r.start().write("k", 1) // The first write of a fleet may take a lease.
	r.config.Timeout = 1500 * time.Millisecond
	stuck, landed := newGate(t, 1), newGate(t, 1)
	a := r.saving(func(commit func()) error {
		stuck.pass()
		commit()
		landed.pass()
		return nil
	})
	wantError(t, <-a.put("k", 2), context.DeadlineExceeded)
	a.tryToCache()
	stuck.open()
	landed.await(1)
	if r.Promises(cache.NoOutdatedReads) {
		a.want("k", 2)
	}
	landed.open()
	a.awaitValue("k", 2)
	a.wantUntilCached("k", 2)
}

// The driver gives up at its deadline, and the origin commits all the same.
func commitLandsAfterItsError(t *testing.T, r *rig) {
	a, b := r.saving(func(func()) error { return context.DeadlineExceeded }), r.start()
	b.wantUntilCached("k", 1)
	wantError(t, <-a.put("k", 2), context.DeadlineExceeded)
	a.tryToCache()
	b.tryToCache()
	r.origin.set("k", 2)
	a.want("k", 2)
	b.want("k", 2)
}

// Redis evicts the hold, and a reader caches the old row before the commit.
func holdIsLost(t *testing.T, r *rig) {
	b, saving := r.start(), newGate(t, 1)
	b.wantUntilCached("k", 1)
	r.config.ReadLease = never // The writer does not renew its hold.
	written := r.saving(func(commit func()) error {
		saving.pass()
		commit()
		return nil
	}).put("k", 2)
	saving.await(1)
	r.endHolds()
	b.wantUntilCached("k", 1)
	saving.open()
	testbed.Must(t, <-written)
	b.want("k", 2)
}

// The same, but the writer dies after its commit. Only its renewal of the hold can help.
func lostHoldIsTakenAgain(t *testing.T, r *rig) {
	b, saving := r.start(), newGate(t, 1)
	var holds atomic.Int64
	a := r.saving(func(commit func()) error {
		saving.pass()
		commit()
		return nil
	}, afterReply(func(commands ...redis.Cmder) { holds.Add(mentioning("{0:k}", commands)) }))
	written := a.put("k", 2)
	saving.await(1)
	r.endHolds()
	b.tryToCache()
	before := holds.Load()
	testbed.Eventually(t, "the hold has been taken again, and announced", func() bool { return holds.Load() > before+2 })
	a.link.Set(proxy.Link{Cut: true})
	b.tryToCache()
	saving.open()
	wantError(t, <-written, cache.ErrUnconfirmed)
	b.want("k", 2)
}

// One writer's release must leave the other's hold in place.
func writersOverlap(t *testing.T, r *rig) {
	b, saving, landed := r.start(), newGate(t, 1), newGate(t, 1)
	b.wantUntilCached("k", 1)
	r.config.ReadLease = never // The slow writer does not renew its hold.
	written := r.saving(func(commit func()) error {
		saving.pass()
		commit()
		landed.pass()
		return nil
	}).put("k", 3)
	saving.await(1)
	b.write("k", 2)
	b.tryToCache()
	saving.open()
	landed.await(1)
	b.want("k", 3)
	landed.open()
	testbed.Must(t, <-written)
	b.wantUntilCached("k", 3)
}

// The write is visible but has not returned, and one instance hears nothing of it.
func readsNeverGoBackwards(t *testing.T, r *rig) {
	landed := newGate(t, 1)
	a := r.saving(func(commit func()) error {
		commit()
		landed.pass()
		return nil
	})
	fleet := []*instance{a, r.start(), r.startBehindProxy(patient)}
	for _, in := range fleet {
		in.wantUntilCached("k", 1)
	}
	fleet[2].link.Set(proxy.Link{Cut: true})
	written := a.put("k", 2)
	landed.await(1)
	for _, in := range fleet {
		in.want("k", 2)
	}
	landed.open()
	testbed.Must(t, <-written)
}

// More keys are written during an outage than an instance is willing to list.
func tooMuchIsOwed(t *testing.T, r *rig) {
	r.config.LocalTTL, r.config.LockTTL = time.Millisecond, shortLock
	a, b := r.startBehindProxy(patient), r.start()
	a.wantUntilCached("k", 1)
	b.wantUntilCached("k", 1)
	a.link.Set(proxy.Link{Cut: true})
	wantError(t, <-a.put("k", 2), cache.ErrUnconfirmed)
	testbed.Equal(t, "keys owed", a.Stats().Owed, 1)
	a.wantAs("k", 2, cache.Bypass)

	wantError(t, a.InvalidateMany(t.Context(), manyKeys()), cache.ErrUnconfirmed)
	if s := a.Stats(); !s.OwesEverything || s.Owed > 1 {
		t.Fatalf("after an overflow the figures are %+v", s)
	}
	a.link.Set(proxy.Link{})
	testbed.Eventually(t, "nothing is owed", func() bool {
		a.want("k", 2)
		return !a.Stats().OwesEverything
	})
	b.awaitValue("k", 2)
	a.wantUntilCached("k", 2)
}

var manyKeys = sync.OnceValue(func() []string { return newOrigin().fill("", 100_000, 1) })

func closePaysWhatIsOwed(t *testing.T, r *rig) {
	r.config.LocalTTL = never
	owing := func(key string) *instance {
		r.origin.set(key, 1)
		r.start().wantUntilCached(key, 1)
		a := r.startBehindProxy(patient)
		a.link.Set(proxy.Link{Cut: true})
		wantError(t, a.Delete(t.Context(), key), cache.ErrUnconfirmed)
		return a
	}
	healed := owing("paid")
	healed.link.Set(proxy.Link{})
	testbed.Must(t, healed.Close(t.Context()))
	r.start().want("paid", absent)

	brief, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	wantError(t, owing("unpaid").Close(brief), cache.ErrUnconfirmed)
}
