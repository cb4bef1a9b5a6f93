package cache_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

var errOriginDown = errors.New("the origin is down")

// origin is a table of numbers whose loads a test can count, hold and break.
type origin struct {
	mu        sync.Mutex
	rows      map[string]int
	loads     map[string]int
	queries   [][]string // the keys of each call of loadMany
	afterRead func(key string) error
}

// newOrigin has one row, "k", which holds 1.
func newOrigin() *origin {
	return &origin{rows: map[string]int{"k": 1}, loads: map[string]int{}}
}

func (o *origin) source() cache.Source[int] {
	return cache.Source[int]{
		Load: o.load,
		Save: func(_ context.Context, key string, value int) (int, error) {
			o.set(key, value)
			return value, nil
		},
		Delete: func(_ context.Context, key string) error {
			o.set(key, absent)
			return nil
		},
	}
}

// absent stands for a row that does not exist.
const absent = 0

func (o *origin) load(_ context.Context, key string) (int, error) {
	o.mu.Lock()
	value, afterRead := o.rows[key], o.afterRead
	o.loads[key]++
	o.mu.Unlock()
	if afterRead != nil {
		if err := afterRead(key); err != nil {
			return 0, err
		}
	}
	if value == absent {
		return 0, cache.ErrNotFound
	}
	return value, nil
}

func (o *origin) loadMany(_ context.Context, keys []string) (map[string]int, error) {
	found := map[string]int{}
	o.mu.Lock()
	o.queries = append(o.queries, slices.Clone(keys))
	for _, key := range keys {
		if o.loads[key]++; o.rows[key] != absent {
			found[key] = o.rows[key]
		}
	}
	afterRead := o.afterRead
	o.mu.Unlock()
	if afterRead != nil {
		return found, afterRead(keys[0])
	}
	return found, nil
}

// takeQueries returns the calls of loadMany since it was last asked.
func (o *origin) takeQueries() (queries [][]string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	queries, o.queries = o.queries, nil
	return queries
}

// fill gives value to n rows whose keys begin with prefix, and returns the keys.
func (o *origin) fill(prefix string, n, value int) (keys []string) {
	for i := range n {
		keys = append(keys, prefix+strconv.Itoa(i))
		o.set(keys[i], value)
	}
	return keys
}

// fail makes every load end with errOriginDown.
func (o *origin) fail() { o.onLoad(func(string) error { return errOriginDown }) }

func (o *origin) set(key string, value int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.rows[key] = value; value == absent {
		delete(o.rows, key)
	}
}

func (o *origin) row(key string) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.rows[key]
}

func (o *origin) keys(context.Context) ([]string, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Collect(maps.Keys(o.rows)), nil
}

func (o *origin) loadsOf(key string) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.loads[key]
}

// onLoad runs hook in every load, after the row was read. Nil removes it.
func (o *origin) onLoad(hook func(key string) error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.afterRead = hook
}

// hold stops the next n loads, each with the row that it has read. They ignore
// their context, as a frozen driver does.
func (o *origin) hold(t *testing.T, n int) *gate {
	g := newGate(t, n)
	o.onLoad(func(string) error {
		g.pass()
		return nil
	})
	return g
}

// gate stops its first few callers until it is opened or the test ends.
type gate struct {
	t       *testing.T
	places  int64
	arrived atomic.Int64
	opened  context.Context
	open    context.CancelFunc
}

func newGate(t *testing.T, places int) *gate {
	g := &gate{t: t, places: int64(places)}
	g.opened, g.open = context.WithCancel(t.Context())
	return g
}

func (g *gate) pass() {
	if g.arrived.Add(1) <= g.places {
		<-g.opened.Done()
	}
}

func (g *gate) await(callers int) {
	g.t.Helper()
	testbed.Eventually(g.t, "the gate is reached", func() bool { return g.arrived.Load() >= int64(callers) })
}
