package cache_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

func (in *instance) wantPage(keys []string, value int) {
	in.t.Helper()
	got, err := in.GetMany(in.t.Context(), keys)
	testbed.Must(in.t, err)
	for _, key := range keys {
		if got[key] != value {
			in.t.Fatalf("%s: the page has %d for %q, want %d", in.Strategy(), got[key], key, value)
		}
	}
}

// beginPage starts GetMany, and returns what waits for it.
func (in *instance) beginPage(keys []string, value int) (wait func()) {
	var got map[string]int
	var reader errgroup.Group
	reader.Go(func() (err error) {
		got, err = in.GetMany(in.t.Context(), keys)
		return err
	})
	return func() {
		in.t.Helper()
		testbed.Must(in.t, reader.Wait())
		for _, key := range keys {
			testbed.Equal(in.t, "the value of "+key, got[key], value)
		}
	}
}

func page(t *testing.T, r *rig) {
	r.config.OriginLimit = 2 // A page must not shed its own loads.
	withLoad := r.start()
	r.config.Source.LoadMany = func(ctx context.Context, keys []string) (map[string]int, error) {
		found, err := r.origin.loadMany(ctx, keys)
		found["k"] = 666 // Nobody asked for this one.
		return found, err
	}
	r.config.OriginWait = never
	for i, a := range []*instance{withLoad, r.start()} {
		keys, want := r.origin.fill(fmt.Sprint(i, " "), 10, 1), map[string]int{}
		a.wantUntilCached(keys[0], 1)
		a.write(keys[1], 2)
		for _, key := range keys {
			want[key] = 1
		}
		want[keys[1]] = 2
		for range 3 {
			if got, err := a.GetMany(t.Context(), append(keys, "none", keys[2])); err != nil || !maps.Equal(got, want) {
				t.Fatalf("got %v (error %v), want %v", got, err, want)
			}
		}
		testbed.Equal(t, "the size of an empty page", len(must(a.GetMany(t.Context(), nil))), 0)
		a.want("k", 1)
	}
}

func coldPageIsOneQuery(t *testing.T, r *rig) {
	r.config.Source.LoadMany, r.config.LocalTTL = r.origin.loadMany, never
	a := r.start()
	onSomeKey(t, "a cold page takes one query", func(prefix string) bool {
		keys := r.origin.fill(prefix, 50, 1)
		a.wantPage(keys, 1)
		queries := r.origin.takeQueries()
		testbed.Equal(t, "keys loaded", len(slices.Concat(queries...)), len(keys))

		a.wantPage(keys, 1)
		r.origin.takeQueries()
		if a.wantPage(keys, 1); r.Caches() {
			testbed.Equal(t, "queries for a warm page", len(r.origin.takeQueries()), 0)
		}
		r.origin.takeQueries()
		return len(queries) == 1
	})
}

// Each page must load the keys that it holds before it waits for the others.
func pagesOverlap(t *testing.T, r *rig) {
	r.config.Source.LoadMany = r.origin.loadMany
	a, b, keys := r.start(), r.start(), r.origin.fill("", 40, 1)
	queries := r.origin.hold(t, 100)
	backwards := slices.Clone(keys)
	slices.Reverse(backwards)
	pages := []func(){a.beginPage(keys[:30], 1), b.beginPage(backwards[:30], 1), a.beginPage(keys[5:35], 1)}
	testbed.Eventually(t, "every key is in a query, though none has ended", func() bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return r.origin.loadsOf(key) == 0 })
	})
	queries.open()
	for _, wait := range pages {
		wait()
	}
	for _, key := range keys {
		r.wantLoads(key, 1)
	}
}

func writeRacesPage(t *testing.T, r *rig) {
	r.config.Source.LoadMany = r.origin.loadMany
	a, b, keys := r.start(), r.start(), r.origin.fill("", 5, 1)
	query := r.origin.hold(t, len(keys))
	early := a.beginPage(keys, 1)
	testbed.Eventually(t, "the old rows have been read", func() bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return r.origin.loadsOf(key) == 0 })
	})
	r.origin.onLoad(nil)
	testbed.Must(t, b.Update(t.Context(), keys, func(context.Context) error {
		r.origin.fill("", len(keys), 2)
		return nil
	}))
	a.wantPage(keys, 2) // This would hang if it joined the old query.
	query.open()
	early()
	a.wantPage(keys, 2)
	b.wantPage(keys, 2)
}

func pageFails(t *testing.T, r *rig) {
	r.config.Source.LoadMany = r.origin.loadMany
	a, keys := r.start(), r.origin.fill("", 5, 1)
	r.origin.onLoad(func(string) error { panic("in the query") })
	_, err := a.GetMany(t.Context(), keys)
	testbed.Contains(t, fmt.Sprint(err), "in the query")
	r.origin.fail()
	_, err = a.GetMany(t.Context(), keys)
	testbed.Equal(t, "a failed page has an error", err != nil, true)
	r.origin.onLoad(nil)
	testbed.Eventually(t, "the failed reads have ended", func() bool {
		_, err := a.GetMany(t.Context(), keys)
		return err == nil
	})
	a.wantPage(keys, 1) // No failure was taken for an absence.
}

func hugePage(t *testing.T, r *rig) {
	r.config.Source.LoadMany = r.origin.loadMany
	r.start().wantPage(r.origin.fill("", 1100, 1), 1)
	for _, query := range r.origin.takeQueries() {
		if len(query) > 1000 {
			t.Fatalf("LoadMany was given %d keys", len(query))
		}
	}
}

func invalidateMany(t *testing.T, r *rig) {
	a, b := r.start(), r.start()
	keys := r.origin.fill("", 1100, 1) // more than one batch or notice takes
	sample := []string{keys[0], keys[999], keys[1000], keys[1099]}
	for _, key := range append(sample, "k") {
		b.wantUntilCached(key, 1)
	}
	r.origin.fill("", len(keys), 2)
	testbed.Must(t, a.InvalidateMany(t.Context(), keys))
	testbed.Must(t, a.InvalidateMany(t.Context(), nil))
	b.wantPage(sample, 2)
	if r.Caches() {
		b.wantAs("k", 1, cache.Hit)
	}
}
