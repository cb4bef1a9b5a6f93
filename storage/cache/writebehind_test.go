package cache_test

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// behind is a WriteBehind fleet that flushes only at Close, and whose origin
// takes the batches that check lets through.
func behind(t *testing.T, check func(writes []cache.Write[int]) error) *rig {
	t.Parallel()
	r := newRig(t, standalone(t), cache.WriteBehind)
	r.config.FlushEvery = never
	r.config.Source.SaveBatch = func(_ context.Context, writes []cache.Write[int]) error {
		if err := check(writes); err != nil {
			return err
		}
		for _, write := range writes {
			r.origin.set(write.Key, write.Value)
		}
		return nil
	}
	return r
}

func anyBatch([]cache.Write[int]) error { return nil }

func (r *rig) awaitRow(key string, value int) {
	r.t.Helper()
	testbed.Eventually(r.t, "the write reaches the origin", func() bool { return r.origin.row(key) == value })
}

func TestWriteBehindCoalescesAndDrainsInOneBatch(t *testing.T) {
	var sizes []int
	r := behind(t, func(writes []cache.Write[int]) error {
		sizes = append(sizes, len(writes))
		return nil
	})
	a := r.start()
	for i := range 50 {
		a.write(strconv.Itoa(i%10), 1+i)
	}
	a.write("k", absent)
	testbed.Must(t, a.Close(t.Context()))
	if !slices.Equal(sizes, []int{11}) || r.origin.row("9") != 50 || r.origin.row("k") != absent {
		t.Fatalf("batches of %v left the rows %v", sizes, r.origin.rows)
	}
}

func TestWriteBehindRetriesAtClose(t *testing.T) {
	var attempts atomic.Int64
	r := behind(t, func([]cache.Write[int]) error {
		if attempts.Add(1) <= 2 {
			return errOriginDown
		}
		return nil
	})
	a := r.start()
	a.write("k", 2)
	testbed.Must(t, a.Close(t.Context()))
	if r.origin.row("k") != 2 {
		t.Fatal("Close returned before the write arrived")
	}
}

func TestWriteBehindSurvivesItsInstance(t *testing.T) {
	r := behind(t, anyBatch)
	a := r.startBehindProxy(patient)
	a.write("k", 2)
	a.link.Set(proxy.Link{Cut: true})
	ended, end := context.WithCancel(t.Context())
	end()
	if a.Close(ended) == nil {
		t.Fatal("Close hid that a write still waits")
	}
	r.config.FlushEvery = shortLock
	r.start().want("k", 2)
	r.awaitRow("k", 2)
}

func TestWriteBehindKeepsAWriteMadeDuringAFlush(t *testing.T) {
	flush := newGate(t, 1)
	r := behind(t, func([]cache.Write[int]) error {
		flush.pass()
		return nil
	})
	r.config.FlushEvery = shortLock
	a := r.start()
	a.write("k", 2)
	flush.await(1)
	a.write("k", 3)
	flush.open()
	r.awaitRow("k", 3)
}

func TestWriteBehindMergesLoseNothing(t *testing.T) {
	r := behind(t, anyBatch)
	r.config.FlushEvery = shortLock / 100
	r.config.Source.Merge = func(current int, _ bool, value int) int { return current + value }
	instances := []*instance{r.start(), r.start(), r.start()}
	var writers sync.WaitGroup
	for i := range 150 {
		writers.Go(func() {
			if _, err := instances[i%3].Put(t.Context(), "k", 1); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	instances[0].want("k", 151)
	r.awaitRow("k", 151)
}

func TestWriteBehindPassesABadWrite(t *testing.T) {
	r := behind(t, func(writes []cache.Write[int]) error {
		if slices.ContainsFunc(writes, func(w cache.Write[int]) bool { return w.Key == "bad" }) {
			return errOriginDown
		}
		return nil
	})
	a := r.start()
	a.write("bad", 1)
	for i := range 20 {
		a.write(strconv.Itoa(i), 1)
	}
	r.config.FlushEvery = shortLock
	r.start()
	for i := range 20 {
		r.awaitRow(strconv.Itoa(i), 1)
	}
	a.wantAs("bad", 1, cache.Hit) // still queued
}

func TestWriteBehindLosesItsQueueWithRedis(t *testing.T) {
	r := behind(t, anyBatch)
	a := r.start()
	a.write("k", 2)
	a.want("k", 2)
	r.servers.tell(t, "flushall")
	a.want("k", 1) // as its profile admits
}
