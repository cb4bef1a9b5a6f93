package cache_test

import (
	"context"
	"maps"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// startWaiter starts an instance, and a read on it that has found somebody else loading key.
func (r *rig) startWaiter(key string) <-chan reading {
	_, reader := r.startWaiterBehindProxy(key)
	return reader
}

func (r *rig) startWaiterBehindProxy(key string) (*instance, <-chan reading) {
	var trips atomic.Int64
	in := r.startBehindProxy(patient, afterReply(func(commands ...redis.Cmder) { trips.Add(mentioning(key, commands)) }))
	reader := in.begin(r.t.Context(), key)
	testbed.Eventually(r.t, "the reader polls", func() bool { return trips.Load() > 4 })
	return in, reader
}

// A key that is written faster than it loads must not starve those who wait for
// it. So they get the result of a load even if a write has revoked its lease.
func waiterOutlivesAWrite(t *testing.T, r *rig) {
	a := r.start()
	a.write("k", 1) // The first write of a fleet may take a lease.
	onSomeKey(t, "a waiter gets the load that a write overtook", func(key string) bool {
		r.origin.set(key, 1)
		load := r.origin.hold(t, 1)
		loader := a.begin(t.Context(), key)
		load.await(1)
		b, waiter := r.startWaiterBehindProxy(key)
		b.link.Set(proxy.Link{Frozen: true}) // Otherwise it would take the next lease itself.
		a.write(key, 2)
		load.open()
		(<-loader).is(t, 1)
		b.link.Set(proxy.Link{})
		got := <-waiter
		b.want(key, 2)
		return got == reading{1, cache.Waited, nil}
	})
}

// An absence that is not cached would otherwise be loaded by each instance in turn.
func waiterSharesAnAbsence(t *testing.T, r *rig) {
	r.config.NegativeTTL = cache.Off
	a := r.start()
	onSomeKey(t, "three instances share one load", func(key string) bool {
		load := r.origin.hold(t, 1)
		loader := a.begin(t.Context(), key)
		load.await(1)
		readers := []<-chan reading{loader, r.startWaiter(key), r.startWaiter(key)}
		load.open()
		for _, reader := range readers {
			(<-reader).is(t, absent)
		}
		return r.origin.loadsOf(key) == 1
	})
}

// A load may fail for a reason that is one instance's own.
func waiterSurvivesAFailure(t *testing.T, r *rig) {
	load, healthy := newGate(t, 1), r.config.Source.Load
	r.config.Source.Load = func(context.Context, string) (int, error) {
		load.pass()
		return 0, errOriginDown
	}
	loader := r.start().begin(t.Context(), "key")
	load.await(1)
	r.origin.set("key", 1)
	r.config.Source.Load = healthy
	waiter := r.startWaiter("key")
	load.open()
	wantError(t, (<-loader).err, errOriginDown)
	(<-waiter).is(t, 1)
}

func loadSeesNoReadersValues(t *testing.T, r *rig) {
	type transaction struct{}
	type trace struct{}
	seen := func(ctx context.Context) int {
		own, _ := ctx.Value(transaction{}).(int)
		carried, _ := ctx.Value(trace{}).(int)
		return 1 + own + carried
	}
	reader := context.WithValue(context.WithValue(t.Context(), transaction{}, 100), trace{}, 10)
	r.config.Source.Load = func(ctx context.Context, _ string) (int, error) { return seen(ctx), nil }
	r.config.Source.LoadMany = func(ctx context.Context, keys []string) (map[string]int, error) {
		return map[string]int{keys[0]: seen(ctx)}, nil
	}
	want := func(key string, value int) {
		t.Helper()
		a := r.start()
		a.read(reader, key).is(t, value)
		testbed.Equal(t, "what LoadMany saw", must(a.GetMany(reader, []string{key + " in a page"}))[key+" in a page"], value)
	}
	want("plain", 1)
	r.config.LoadContext = func(load, reader context.Context) context.Context {
		return context.WithValue(load, trace{}, reader.Value(trace{}))
	}
	want("traced", 11)
}

// startTree starts an instance whose values are one more than those of their
// parents, which its loads read from the instance itself.
func (r *rig) startTree(parents map[string]string, inBatches bool) (in *instance) {
	r.config.OriginLimit, r.config.OriginWait = 1, never
	r.config.Source.Load = func(ctx context.Context, key string) (int, error) {
		if parents[key] == "" {
			return 1, nil
		}
		value, _, err := in.Get(ctx, parents[key])
		return value + 1, err
	}
	if inBatches {
		r.config.Source.LoadMany = func(ctx context.Context, keys []string) (map[string]int, error) {
			var wanted []string
			for _, key := range keys {
				if parents[key] != "" {
					wanted = append(wanted, parents[key])
				}
			}
			above, err := in.GetMany(ctx, wanted)
			values := map[string]int{}
			for _, key := range keys {
				values[key] = above[parents[key]] + 1
			}
			return values, err
		}
	}
	in = r.start()
	return in
}

// Children that kept their place in the limit would leave none for their parent.
func loadsUseTheCache(t *testing.T, r *rig) {
	children, parents := r.origin.fill("child ", 10, 1), map[string]string{"parent": "root"}
	for _, child := range children {
		parents[child] = "parent"
	}
	a := r.startTree(parents, false)
	var readers []<-chan reading
	for _, child := range children {
		readers = append(readers, a.begin(t.Context(), child))
	}
	for _, reader := range readers {
		(<-reader).is(t, 3)
	}
}

func loadsFormACycle(t *testing.T, r *rig) {
	a := r.startTree(map[string]string{"self": "self", "a": "b", "b": "c", "c": "a"}, false)
	wantError(t, a.read(t.Context(), "self").err, cache.ErrCycle)
	for _, reader := range []<-chan reading{a.begin(t.Context(), "a"), a.begin(t.Context(), "b")} {
		wantError(t, (<-reader).err, cache.ErrCycle)
	}
	a.want("root", 1)
}

// A page lists a category together with its ancestors.
func batchNeedsItsOwnKeys(t *testing.T, r *rig) {
	a := r.startTree(map[string]string{"leaf": "branch", "branch": "trunk", "trunk": "root"}, true)
	got, err := a.GetMany(t.Context(), []string{"leaf", "branch", "trunk", "root"})
	if want := map[string]int{"leaf": 4, "branch": 3, "trunk": 2, "root": 1}; err != nil || !maps.Equal(got, want) {
		t.Fatalf("got %v (error %v), want %v", got, err, want)
	}
}

func batchesFormACycle(t *testing.T, r *rig) {
	_, err := r.startTree(map[string]string{"a": "b", "b": "a"}, true).GetMany(t.Context(), []string{"a", "b"})
	wantError(t, err, cache.ErrCycle)
}

func sharedLimit(t *testing.T, r *rig) {
	r.config.SharedLimit = cache.NewLimit(1, 0)
	a := r.start()
	r.config.Name += " and another"
	b, load := r.start(), r.origin.hold(t, 1)
	first := a.begin(t.Context(), "k")
	load.await(1)
	wantError(t, b.read(t.Context(), "k").err, cache.ErrOverloaded)
	if s := b.Stats(); s.Shed != 1 || s.Loads != 0 || s.LoadErrors != 0 {
		t.Fatalf("after one shed load the figures are %+v", s)
	}
	load.open()
	(<-first).is(t, 1)
	b.want("k", 1)
}

func stats(t *testing.T, r *rig) {
	a, load := r.start(), r.origin.hold(t, 1)
	first := a.begin(t.Context(), "k")
	load.await(1)
	testbed.Equal(t, "loads in flight", a.Stats().LoadsInFlight, 1)
	load.open()
	outcomes := map[cache.Outcome]int64{(<-first).is(t, 1): 1}
	testbed.Eventually(t, "the hottest key shows", func() bool {
		for range 20 {
			outcomes[a.want("k", 1)]++
		}
		hot := a.Stats().HotKeys
		return len(hot) == 1 && hot[0].Key == "k" && hot[0].Reads > 0
	})
	outcomes[a.want("none", absent)]++
	r.origin.fail()
	wantError(t, a.read(t.Context(), "broken").err, errOriginDown)

	s := a.Stats()
	testbed.Equal(t, "outcomes", [...]int64{s.Hits, s.Misses, s.Waited, s.Stale, s.Early, s.Bypassed, s.Errors},
		[...]int64{outcomes[cache.Hit], outcomes[cache.Miss], 0, 0, 0, 0, 1})
	testbed.Equal(t, "loads, failed and in flight", [...]int64{s.Loads, s.LoadErrors, s.LoadsInFlight}, [...]int64{int64(r.origin.loadsOf("k") + 2), 1, 0})
	testbed.Equal(t, "has load time", s.LoadTime > 0, true)
	testbed.Equal(t, "has entries and bytes", s.Entries > 0 && s.Bytes > 0, r.Promises(cache.LocalCopies))
	testbed.Equal(t, "has a hit ratio", s.HitRatio() > 0.5, r.Caches())
}
