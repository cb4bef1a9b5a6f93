package heapsize

import (
	"container/list"
	"encoding/json"
	"math/big"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // the second one empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// matchesHeap builds 2 MiB of values, and compares their sizes with the heap's growth.
func matchesHeap[V any](t *testing.T, name string, build func() V) {
	t.Run(name, func(t *testing.T) {
		size := For[V]()
		values := make([]V, 1+2<<20/size(build()))
		before := liveHeap()
		for i := range values {
			values[i] = build()
		}
		grown, counted := liveHeap()-before, int64(0)
		for _, v := range values {
			counted += size(v)
		}
		ratio := float64(grown) / float64(counted)
		t.Logf("the heap grew by %.2f times the %d bytes counted", ratio, counted)
		if ratio < 0.7 || ratio > 1.2 {
			t.Error("want 0.7 to 1.2")
		}
	})
}

func text(length int) string { return strings.Clone(strings.Repeat("x", length)) }

func filled[M ~map[K]E, K comparable, E any](m M, count int, entry func(int) (K, E)) M {
	for i := range count {
		key, elem := entry(i)
		m[key] = elem
	}
	return m
}

func twice(i int) (int, int) { return i, i }

type node struct {
	next, previous *node
	name           string
}

func ring(length int) *node {
	first := &node{}
	last := first
	for range length - 1 {
		last.next = &node{previous: last}
		last = last.next
	}
	last.next, first.previous = first, last
	return first
}

type guarded struct {
	mu    sync.RWMutex
	table map[int]string
}

func TestSizesMatchTheHeap(t *testing.T) {
	matchesHeap(t, "string", func() string { return text(33) })
	matchesHeap(t, "large string", func() string { return text(33_000) })
	matchesHeap(t, "short strings", func() (words []string) {
		for i := range 100 {
			words = append(words, text(1+i%12))
		}
		return words
	})
	matchesHeap(t, "substrings", func() []string {
		line := text(2000)
		return []string{line, line[1:], line[500:900], line}
	})
	matchesHeap(t, "spare capacity", func() []byte { return make([]byte, 1, 5000) })
	matchesHeap(t, "elements past the length", func() []string { return []string{"", text(900), text(900)}[:1] })
	matchesHeap(t, "small maps", func() (rows []map[string]int) {
		for i := range 30 {
			rows = append(rows, map[string]int{"id": i, "qty": 1})
		}
		return rows
	})
	matchesHeap(t, "empty map", func() map[int]int { return map[int]int{} })
	matchesHeap(t, "map of several tables", func() map[int]int { return filled(map[int]int{}, 3600, twice) })
	matchesHeap(t, "map with a large hint", func() map[int]int { return filled(make(map[int]int, 2000), 2, twice) })
	matchesHeap(t, "cleared map", func() map[int]int {
		m := filled(map[int]int{}, 500, twice)
		clear(m)
		return m
	})
	matchesHeap(t, "set", func() map[int64]struct{} {
		return filled(map[int64]struct{}{}, 100, func(i int) (int64, struct{}) { return int64(i), struct{}{} })
	})
	matchesHeap(t, "map of large elements", func() map[int][20]string {
		return filled(map[int][20]string{}, 20, func(i int) (int, [20]string) { return i, [20]string{19: text(300)} })
	})
	matchesHeap(t, "decoded JSON", func() (v any) {
		_ = json.Unmarshal([]byte(`{"id":1234.5,"tags":["red","green"],"owner":{"name":"A. Customer","vip":true}}`), &v)
		return v
	})
	matchesHeap(t, "interfaces", func() []any {
		type wrapped struct {
			_ struct{}
			p *string
		}
		return []any{node{name: text(500)}, &node{name: text(500)}, wrapped{p: new(text(500))}, [1]*string{new(text(500))}}
	})
	matchesHeap(t, "ring", func() *node { return ring(50) })
	matchesHeap(t, "shared pointer", func() [3]*[1000]byte {
		p := new([1000]byte)
		return [3]*[1000]byte{p, p, p}
	})
	matchesHeap(t, "container/list", func() *list.List {
		l := list.New()
		for range 20 {
			l.PushBack(text(40))
		}
		return l
	})
	matchesHeap(t, "big.Int", func() *big.Int { return new(big.Int).Lsh(big.NewInt(1), 4000) })
	matchesHeap(t, "channel", func() chan int64 { return make(chan int64, 100) })
	matchesHeap(t, "mutex", func() *guarded { return &guarded{table: map[int]string{1: text(1000)}} })
	matchesHeap(t, "atomic.Pointer", func() *atomic.Pointer[string] {
		p := new(atomic.Pointer[string])
		p.Store(new(text(1000)))
		return p
	})
	matchesHeap(t, "sync.Map", func() *sync.Map {
		m := new(sync.Map)
		for i := range 200 {
			m.Store("a key with the number "+strconv.Itoa(i), text(20))
		}
		return m
	})
}

func TestThisReleaseLaysMapsOutAsMirrored(t *testing.T) {
	if !mirrorsHold {
		t.Fatal("mapHeader or table no longer matches internal/runtime/maps")
	}
	mirrorsHold = false
	defer func() { mirrorsHold = true }()
	matchesHeap(t, "by length alone", func() map[int]int { return filled(map[int]int{}, 100, twice) })
}

func TestFlatValuesCostNothing(t *testing.T) {
	type row struct {
		id      int
		scores  [8]float64
		created time.Time
	}
	size, value := For[row](), row{id: 1, scores: [8]float64{1}, created: time.Now()}
	if allocs := testing.AllocsPerRun(100, func() { size(value) }); allocs != 0 || size(value) != 0 {
		t.Errorf("%v allocations, and %d bytes", allocs, size(value))
	}
}

func TestALongListNeedsNoStack(t *testing.T) {
	const length = 200_000
	head, size := ring(length), For[*node]()
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	if got, want := size(head), length*size(&node{}); got != want {
		t.Errorf("got %d bytes, want %d", got, want)
	}
}

func TestAMapIsNotReadWhileItsMutexIsTaken(t *testing.T) {
	size, g := For[*guarded](), &guarded{table: map[int]string{1: text(1000)}}
	if got := size(g); got < 1000 {
		t.Errorf("with the mutex free: %d bytes", got)
	}
	if !g.mu.TryLock() {
		t.Fatal("the mutex was not given back")
	}
	if got, want := size(g), size(&guarded{}); got != want {
		t.Errorf("with the mutex taken: %d bytes, want %d", got, want)
	}
}

func BenchmarkSize(b *testing.B) {
	type row struct {
		id          int
		name, email string
		tags        []string
	}
	size, value := For[*row](), &row{1, text(20), text(30), []string{text(5), text(6)}}
	for b.Loop() {
		size(value)
	}
}
