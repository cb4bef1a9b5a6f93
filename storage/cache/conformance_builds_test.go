package cache_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// build is one version of a program, which reads and writes the origin's numbers in its own way.
type build struct {
	read  func() int
	write func(int)
}

func newBuild[V any](r *rig, codec cache.Codec[V], wrap func(int) V, unwrap func(V) int) build {
	c := must(startAs(r, cache.Source[V]{
		Load: func(ctx context.Context, key string) (V, error) {
			row, err := r.origin.load(ctx, key)
			return wrap(row), err
		},
		Save: func(_ context.Context, key string, value V) (V, error) {
			r.origin.set(key, unwrap(value))
			return value, nil
		},
	}, codec))
	return build{
		read: func() int {
			value, _, err := c.Get(r.t.Context(), "k")
			testbed.Must(r.t, err)
			return unwrap(value)
		},
		write: func(row int) {
			_, err := c.Put(r.t.Context(), "k", wrap(row))
			testbed.Must(r.t, err)
		},
	}
}

// sideBySide wants each build to see every write, and to keep its own value cached.
func sideBySide(t *testing.T, r *rig, builds ...build) {
	wantAll := func(row int) {
		for i, b := range builds {
			testbed.Equal(t, fmt.Sprint("the read of build ", i), b.read(), row)
		}
	}
	for i, writer := range builds {
		writer.write(2 + i)
		wantAll(2 + i)
		wantAll(2 + i)
		loads := r.origin.loadsOf("k")
		if wantAll(2 + i); r.Caches() {
			r.wantLoads("k", loads)
		}
	}
}

func buildsDifferInType(t *testing.T, r *rig) {
	var older, newer build
	{
		type product struct{ Price int }
		older = newBuild(r, nil, func(row int) product { return product{row} }, func(p product) int { return p.Price })
	}
	{
		type product struct{ Price, Gross int }
		newer = newBuild(r, nil, func(row int) product { return product{row, 2 * row} }, func(p product) int { return p.Gross / 2 })
	}
	sideBySide(t, r, older, newer)
}

// inBase writes a number in digits that every other base would misread.
type inBase struct{ base int }

func (c inBase) Encode(value int) ([]byte, error) {
	return strconv.AppendInt(nil, int64(value), c.base), nil
}

func (c inBase) Decode(data []byte) (int, error) {
	value, err := strconv.ParseInt(string(data), c.base, 0)
	return int(value), err
}

func buildsDifferInCodec(t *testing.T, r *rig) {
	same := func(row int) int { return row }
	sideBySide(t, r, newBuild[int](r, inBase{2}, same, same), newBuild[int](r, inBase{3}, same, same), newBuild(r, nil, same, same))
}

// A writer with a short lease must wait out a reader's long one, even if Redis has forgotten it.
func buildsDifferInReadLease(t *testing.T, r *rig) {
	r.config.ReadLease = 2500 * time.Millisecond
	b := r.startBehindProxy(patient)
	b.wantUntilCached("k", 1)
	r.config.ReadLease = 50 * time.Millisecond
	a := r.start()
	a.wantUntilCached("k", 1)
	b.link.Set(proxy.Link{Cut: true})
	for _, key := range r.redisKeys("") {
		testbed.Must(t, r.servers.admin.Del(t.Context(), key).Err())
	}
	a.write("k", 2)
	b.want("k", 2)
}

func codecAltersNothing(t *testing.T, r *rig) {
	type price struct{ Currency, cents string }
	type label struct{ Text string }
	wholeOrRefused(t, r, "cents", price{"EUR", "995"})
	wholeOrRefused(t, r, "Text", label{"caf\xe9"})
	wholeOrRefused(t, r, "Extra", struct{ Extra any }{int64(1)})
}

// wholeOrRefused wants two instances to read value unaltered, or an error that names the field.
func wholeOrRefused[V comparable](t *testing.T, r *rig, field string, value V) {
	for range 2 {
		c, err := startAs(r, cache.Source[V]{Load: func(context.Context, string) (V, error) { return value, nil }}, nil)
		for i := 0; i < 3 && err == nil; i++ {
			var got V
			if got, _, err = c.Get(t.Context(), field); err == nil {
				testbed.Equal(t, "the value", got, value)
			}
		}
		if err != nil {
			testbed.Contains(t, err.Error(), field)
		}
	}
}

// Not parallel: the heap is that of the whole process.
func TestMaxMemoryBoundsTheHeap(t *testing.T) {
	type session struct {
		Close  func()
		buffer []byte
	}
	s := standalone(t)
	for _, profile := range cache.Profiles() {
		if profile.Promises(cache.LocalCopies) {
			t.Run(string(profile.Strategy), func(t *testing.T) {
				wantHeapBounded(t, newRig(t, s, profile.Strategy), func() (rows []map[string]int) {
					for i := range 30 {
						rows = append(rows, map[string]int{"id": i})
					}
					return rows
				})
				wantHeapBounded(t, newRig(t, s, profile.Strategy), func() *session { return &session{buffer: make([]byte, 9000)} })
			})
		}
	}
}

// unencodable lets any type be cached in memory, and shares none of its values.
type unencodable[V any] struct{}

func (unencodable[V]) Encode(V) ([]byte, error)       { return nil, errors.ErrUnsupported }
func (unencodable[V]) Decode([]byte) (v V, err error) { return v, errors.ErrUnsupported }

func wantHeapBounded[V any](t *testing.T, r *rig, value func() V) {
	const bound = 4 << 20
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC() // The second one empties the pools.
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	r.config.MaxMemory, r.config.LocalTTL = bound, never
	keys := manyKeys()[:1200]
	c := must(startAs(r, cache.Source[V]{Load: func(context.Context, string) (V, error) { return value(), nil }}, unencodable[V]{}))
	before := heap()
	for _, key := range keys {
		testbed.Must(t, c.Warm(t.Context(), key))
	}
	if grown, s := heap()-before, c.Stats(); grown > bound*3/2 || grown < bound/2 || s.Evictions == 0 || s.Bytes > bound {
		t.Errorf("with MaxMemory %d the heap grew by %d for %T, and the figures are %+v", bound, grown, value(), s)
	}
	testbed.Must(t, c.Close(t.Context()))
}
