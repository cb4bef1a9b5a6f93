package cache_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

func readsAndWrites(t *testing.T, r *rig) {
	a := r.start()
	a.wantAs("k", 1, cache.Miss)
	a.wantUntilCached("k", 1)
	if loads := r.origin.loadsOf("k"); caching(r.Profile) {
		a.wantAs("k", 1, cache.Hit)
		r.wantLoads("k", loads)
	}

	r.origin.set("k", 2)
	testbed.Must(t, a.Invalidate(t.Context(), "k"))
	a.want("k", 2)

	_, _, err := a.Get(t.Context(), "new")
	wantError(t, err, cache.ErrNotFound)
	for _, value := range []int{3, 4, absent, absent, 5} {
		a.write("new", value)
		if row := r.origin.row("new"); durable(r.Profile) && row != value {
			t.Fatalf("the origin has %d after a write of %d", row, value)
		}
		a.want("new", value)
	}
	testbed.Must(t, a.Close(t.Context()))
	if row := r.origin.row("new"); row != 5 {
		t.Fatalf("the origin has %d after Close, want 5", row)
	}
}

// padded encodes a number to the given size, with the digits at the very end.
type padded struct {
	cache.JSON[int]
	size int
}

func (p padded) Encode(value int) ([]byte, error) { return fmt.Appendf(nil, "%*d", p.size, value), nil }

func largeValues(_ *testing.T, r *rig) {
	const aroundOneCommand = 16<<10 - 50 // the most that a lease's script returns, less the header
	for _, size := range []int{aroundOneCommand - 1, aroundOneCommand, aroundOneCommand + 1, 300_000} {
		key := strconv.Itoa(size)
		r.config.Codec = padded{size: size}
		r.origin.set(key, 1)
		a, b := r.start(), r.start()
		a.wantUntilCached(key, 1)
		b.wantUntilCached(key, 1)
		if r.Promises(cache.OneLoadPerFleet) {
			r.wantLoads(key, 1)
		}
		a.write(key, 2)
		a.wantUntilCached(key, 2)
	}
}

func oddKeys(_ *testing.T, r *rig) {
	keys := []string{"", " ", "{", "}", "{}", "a", "a}:lease", "a}:lock", "*", "\x00\xff\r\n", "ключ", strings.Repeat("x", 5000)}
	a := r.start()
	for i, key := range keys {
		r.origin.set(key, 1+i)
		a.want(key, 1+i)
	}
	for i, key := range keys {
		a.want(key, 1+i)
		a.write(key, 100+i)
		a.want(key, 100+i)
	}
}

func closed(t *testing.T, r *rig) {
	a := r.start()
	load := r.origin.hold(t, 1)
	reader := a.begin(t.Context(), "k")
	load.await(1)
	testbed.Must(t, a.Close(t.Context())) // without waiting for that load
	load.open()
	<-reader

	testbed.Must(t, a.Close(t.Context()))
	wantError(t, a.read(t.Context(), "k").err, cache.ErrClosed)
	_, err := a.Put(t.Context(), "k", 2)
	wantError(t, err, cache.ErrClosed)
	wantError(t, a.Delete(t.Context(), "k"), cache.ErrClosed)
	wantError(t, a.Warm(t.Context(), "k"), cache.ErrClosed)
	r.start().want("k", 1) // it left no lock behind
}

func writesAreShared(_ *testing.T, r *rig) {
	a, b := r.start(), r.start()
	b.wantUntilCached("k", 1)
	for _, value := range []int{2, absent, 3} {
		a.write("k", value)
		b.want("k", value)
		b.want("k", value)
	}
}

// A commit can succeed although its answer is an error, or a panic.
func failedCommit(t *testing.T, r *rig) {
	r.config.Source.Save = func(_ context.Context, key string, value int) (int, error) {
		if r.origin.set(key, value); value == 3 {
			panic("after the commit")
		}
		return 0, errOriginDown
	}
	a := r.start()
	for _, value := range []int{2, 3} {
		a.wantUntilCached("k", value-1)
		if _, err := a.Put(t.Context(), "k", value); err == nil {
			t.Fatal("Put hid the failure")
		}
		a.want("k", value)
	}
}
