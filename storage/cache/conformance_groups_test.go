package cache_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// tagByLetter gives each value the first letter of its key, and its own number, as tags.
func tagByLetter(key string, value int) []string { return []string{key[:1], strconv.Itoa(value)} }

func tags(t *testing.T, r *rig) {
	r.config.Tags = tagByLetter
	a, b := r.start(), r.start()
	r.origin.set("other", 7)
	for value, tag := range []string{"k", "2", "k"} {
		for _, in := range []*instance{a, b} {
			in.wantUntilCached("k", value+1)
			in.wantUntilCached("other", 7)
		}
		r.origin.set("k", value+2)
		testbed.Must(t, a.InvalidateTag(t.Context(), tag))
		b.wantPage([]string{"k"}, value+2)
		a.want("k", value+2)
	}
	r.wantLoads("k", 4)
	r.wantLoads("other", 1)

	r.origin.set("other", 8)
	testbed.Must(t, b.Clear(t.Context()))
	a.wantUntilCached("other", 8)
	b.wantUntilCached("other", 8)
}

// eachGroup runs test for both ways to invalidate "k" without naming it.
func eachGroup(test func(t *testing.T, r *rig, invalidate func(*instance) error)) func(*testing.T, *rig) {
	return func(t *testing.T, r *rig) {
		for name, invalidate := range map[string]func(*instance) error{
			"tag":   func(in *instance) error { return in.InvalidateTag(context.Background(), "k") },
			"Clear": func(in *instance) error { return in.Clear(context.Background()) },
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				r := newRig(t, r.servers, r.Strategy)
				r.config.Tags = tagByLetter
				test(t, r, invalidate)
			})
		}
	}
}

// Readers who arrive after the invalidation may wait for the old load, but must not take its result.
func groupRacesLoad(t *testing.T, r *rig, invalidate func(*instance) error) {
	a, load := r.start(), r.origin.hold(t, 1)
	r.origin.set("key", 1)
	early := a.begin(t.Context(), "key")
	load.await(1)
	r.origin.set("key", 2)
	testbed.Must(t, invalidate(r.start()))
	late := []<-chan reading{a.begin(t.Context(), "key"), r.startWaiter("key")}
	load.open()
	(<-early).is(t, 1)
	for _, reader := range late {
		(<-reader).is(t, 2)
	}
	r.start().want("key", 2)
	r.wantLoads("key", 2)
}

// The old value stays in Redis, where an instance that starts later finds it.
func groupRemovesSharedValues(t *testing.T, r *rig, invalidate func(*instance) error) {
	a := r.start()
	a.wantUntilCached("k", 1)
	r.origin.set("k", 2)
	testbed.Must(t, invalidate(a))
	testbed.Must(t, a.Close(t.Context()))
	r.start().wantAs("k", 2, cache.Miss)
	r.start().wantAs("k", 2, cache.Hit)
}

func groupRemovesStaleCopies(t *testing.T, r *rig, invalidate func(*instance) error) {
	a := r.expiring().start()
	a.want("k", 1)
	r.origin.fail()
	outlive(shortTTL)
	a.wantAs("k", 1, cache.Stale)
	testbed.Must(t, invalidate(r.start()))
	wantError(t, a.read(t.Context(), "k").err, errOriginDown)
	wantError(t, r.start().read(t.Context(), "k").err, errOriginDown)
}

func groupRemovesAbsences(t *testing.T, r *rig, invalidate func(*instance) error) {
	a := r.start()
	a.wantUntilCached("key", absent)
	r.origin.set("key", 1)
	testbed.Must(t, invalidate(r.start()))
	a.want("key", 1)
}

// Redis evicts a part of the log, while one instance is away and another has yet to start.
func groupOutlivesLostState(t *testing.T, r *rig, invalidate func(*instance) error) {
	a, b := r.start(), r.startBehindProxy(patient)
	for value, lost := range []string{":state:*", ":state"} {
		b.wantUntilCached("k", value+1)
		b.link.Set(proxy.Link{Cut: true})
		r.origin.set("k", value+2)
		testbed.Must(t, invalidate(a))
		testbed.Must(t, r.servers.admin.Del(t.Context(), r.redisKeys(lost)...).Err())
		r.start().want("k", value+2)
		b.link.Set(proxy.Link{})
		b.wantUntilCached("k", value+2)
	}
}

func groupIsOwed(t *testing.T, r *rig, invalidate func(*instance) error) {
	a, b := r.startBehindProxy(patient), r.start()
	a.wantUntilCached("k", 1)
	b.wantUntilCached("k", 1)
	a.link.Set(proxy.Link{Cut: true})
	r.origin.set("k", 2)
	wantError(t, invalidate(a), cache.ErrUnconfirmed)
	a.want("k", 2)
	a.link.Set(proxy.Link{})
	a.wantUntilCached("k", 2)
	b.want("k", 2)
}

func groupsAreRefused(t *testing.T, r *rig) {
	a := r.start()
	for _, err := range []error{a.InvalidateTag(t.Context(), "k"), a.Clear(t.Context()), a.Sync(t.Context())} {
		wantError(t, err, errors.ErrUnsupported)
		testbed.Contains(t, err.Error(), string(cache.Coherent))
	}
	r.config.Redis, r.config.Changes = r.servers.admin, &feed{}
	_, err := cache.New(r.Strategy, r.config)
	testbed.Contains(t, fmt.Sprint(err), "cannot follow Changes")
}
