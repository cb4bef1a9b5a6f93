package cache_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// crowd starts n readers of "k", spread over the instances.
func crowd(t *testing.T, n int, instances ...*instance) (readers []<-chan reading) {
	for i := range n {
		readers = append(readers, instances[i%len(instances)].begin(t.Context(), "k"))
	}
	return readers
}

// stampede has 100 readers arrive at a cold key before any load of it ends.
func stampede(t *testing.T, r *rig, loads int, instances ...*instance) {
	load := r.origin.hold(t, 100)
	readers := crowd(t, 100, instances...)
	load.await(loads)
	load.open()
	for _, reader := range readers {
		(<-reader).is(t, 1)
	}
}

func coldKey(t *testing.T, r *rig) {
	switch {
	case r.Promises(cache.OneLoadPerInstance):
		stampede(t, r, 1, r.start())
		r.wantLoads("k", 1)
	case keepsVersions(r.Profile): // Readers who have seen the same version of the key share a load.
		stampede(t, r, 2, r.start())
		r.wantLoads("k", 2)
	default:
		stampede(t, r, 100, r.start())
		r.wantLoads("k", 100)
	}
}

func coldKeyInFleet(t *testing.T, r *rig) {
	loads := 3
	if r.Promises(cache.OneLoadPerFleet) {
		loads = 1
	}
	stampede(t, r, loads, r.start(), r.start(), r.start())
	r.wantLoads("k", loads)
}

func firstReaderLeaves(t *testing.T, r *rig) {
	a, load := r.start(), r.origin.hold(t, 1)
	ctx, leave := context.WithCancel(t.Context())
	first := a.begin(ctx, "k")
	load.await(1)
	others := crowd(t, 50, a)
	leave()
	wantError(t, (<-first).err, context.Canceled)
	load.open()
	for _, reader := range others {
		(<-reader).is(t, 1)
	}
	r.wantLoads("k", 1)
}

// writeRacesLoad is the stale-fill race: A loads the old row, B writes, and
// only then does A's load end.
func writeRacesLoad(written int) func(*testing.T, *rig) {
	return func(t *testing.T, r *rig) {
		a, b := r.start(), r.start()
		if keepsVersions(r.Profile) {
			a.want("k", 1) // The first load only makes a version and is never kept, so race the second.
		}
		load := r.origin.hold(t, 1)
		early := a.begin(t.Context(), "k")
		load.await(1)
		b.write("k", written)

		// A strategy that queues its writes makes no promise only because it can lose the queue.
		if !r.Promises(cache.NoOutdatedReads) && durable(r.Profile) {
			load.open()
			(<-early).is(t, 1)
			a.wantAs("k", 1, cache.Hit) // poisoned, as its profile admits
			return
		}
		a.want("k", written) // would hang if it joined the old load
		load.open()
		(<-early).is(t, 1)
		testbed.Must(t, b.Close(t.Context())) // empties WriteBehind's queue, which would hide an old row
		a.want("k", written)
		r.start().want("k", written)
	}
}

// writeRacesRefresh is the same race, with a load that no reader waits for.
func writeRacesRefresh(written int) func(*testing.T, *rig) {
	return func(t *testing.T, r *rig) {
		r.config.TTL, r.config.StaleWhileRevalidate = 400*time.Millisecond, never
		r.config.Codec = padded{size: 32}
		var fills atomic.Int64
		oldRow := must(r.config.Codec.Encode(1))
		a, b := r.start(afterReply(func(commands ...redis.Cmder) { fills.Add(mentioning(string(oldRow), commands)) })), r.start()
		r.origin.onLoad(slowLoad)
		a.want("k", 1)

		load := r.origin.hold(t, 1)
		testbed.Eventually(t, "a refresh begins", func() bool {
			a.begin(t.Context(), "k")
			return load.arrived.Load() > 0
		})
		b.write("k", written)
		a.want("k", written)

		before := fills.Load()
		load.open()
		testbed.Eventually(t, "the refresh has tried to store its row", func() bool { return fills.Load() > before })
		a.want("k", written)
		b.want("k", written)
	}
}

// slowLoad makes Coherent refresh during most of a 400 ms TTL.
func slowLoad(string) error {
	time.Sleep(200 * time.Millisecond)
	return nil
}
