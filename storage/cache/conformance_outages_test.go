package cache_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// traffic is a writer of rising values and readers on two instances, for every strategy.
type traffic struct {
	t       *testing.T
	streams []*stream
	stop    func()
}

type stream struct {
	*rig
	a, b          *instance
	acknowledged  atomic.Int64
	reads, writes atomic.Int64
}

// startTraffic fails the test at any failed read, and at an outdated one from
// a strategy that promises current.
func startTraffic(t *testing.T, s *servers, lockTTL time.Duration, current cache.Guarantee) *traffic {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	tr := &traffic{t: t, stop: func() { cancel(); running.Wait() }}
	repeat := func(pause time.Duration, step func()) {
		running.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(pause) {
				step()
			}
		})
	}
	for _, profile := range cache.Profiles() {
		st := &stream{rig: newRig(t, s, profile.Strategy)}
		st.config.LockTTL = lockTTL
		st.a, st.b = st.start(), st.start()
		tr.streams = append(tr.streams, st)
	}
	t.Cleanup(tr.stop)
	for _, st := range tr.streams {
		next := 1
		repeat(40*time.Millisecond, func() {
			next++
			if _, err := st.a.Put(context.WithoutCancel(ctx), "k", next); err == nil {
				st.acknowledged.Store(int64(next))
				st.writes.Add(1)
			}
		})
		for _, in := range []*instance{st.a, st.b} {
			repeat(15*time.Millisecond, func() {
				floor := int(st.acknowledged.Load())
				got := in.read(context.WithoutCancel(ctx), "k")
				if got.err != nil || (st.Promises(current) && got.value < floor) {
					t.Errorf("%s read %+v after %d was acknowledged", st.Strategy, got, floor)
				}
				st.reads.Add(1)
			})
		}
	}
	return tr
}

// await returns when every strategy has served so many more reads and writes.
func (tr *traffic) await(reads, writes int64) {
	tr.t.Helper()
	var goals [][2]int64
	for _, st := range tr.streams {
		goals = append(goals, [2]int64{st.reads.Load() + reads, st.writes.Load() + writes})
	}
	for i, st := range tr.streams {
		testbed.Eventually(tr.t, string(st.Strategy)+" makes progress", func() bool {
			return st.reads.Load() >= goals[i][0] && st.writes.Load() >= goals[i][1]
		})
	}
}

// wantRecovered ends the traffic, and wants every strategy to work as new.
func (tr *traffic) wantRecovered() {
	const last = 1 << 30
	tr.stop()
	for _, st := range tr.streams {
		st.a.write("k", last)
		st.a.wantUntilCached("k", last)
		if st.Promises(cache.SharedWrites) {
			st.b.wantUntilCached("k", last)
		}
		testbed.Eventually(tr.t, string(st.Strategy)+" has saved and unlocked", func() bool {
			return st.origin.row("k") == last && len(st.locks()) == 0
		})
	}
}

func redisIsFlushedOrFull(t *testing.T, s *servers) {
	tr := startTraffic(t, s, never, cache.NoOutdatedReads)
	tr.await(10, 2)
	s.tell(t, "script", "flush")
	tr.await(10, 2)
	s.tell(t, "flushall")
	tr.await(10, 2)
	if len(s.masters) > 0 { // the embedded one cannot fill up
		s.tell(t, "config", "set", "maxmemory", 1)
		tr.await(20, 0)
		s.tell(t, "config", "set", "maxmemory", 0)
		tr.await(10, 2)
	}
	tr.wantRecovered()
}

// redisRollsBack has Redis forget the writes between mark and rollBack.
func redisRollsBack(t *testing.T, s *servers, mark, rollBack func()) {
	type fleet struct {
		*rig
		a, b *instance
	}
	var fleets []fleet
	for _, profile := range cache.Profiles() {
		if profile.Promises(cache.SharedWrites | cache.DurableWrites) {
			r := newRig(t, s, profile.Strategy)
			r.config.LockTTL = shortLock
			f := fleet{r, r.start(), r.start()}
			f.b.wantUntilCached("k", 1)
			fleets = append(fleets, f)
		}
	}
	mark()
	for _, f := range fleets {
		f.a.write("k", 2)
	}
	rollBack()
	for _, f := range fleets {
		if !f.Promises(cache.NoOutdatedReads) {
			f.b.awaitValue("k", 1) // which shows that the old data is back
			continue
		}
		for _, in := range []*instance{f.b, f.a, f.start()} {
			in.wantUntilCached("k", 2)
		}
	}
}
