//go:build unix

package linearizability

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stampede/stampede/storage/cache"
)

const (
	readersPerShelf    = 2 // on each instance, so that they share fetches
	writersPerInstance = 2
	// writePause leaves room for hits between writes.
	writePause = 25 * time.Millisecond
)

// counts are of calls, however many keys each had.
type counts struct {
	reads, writes, invalidations atomic.Int64
	// died counts the Puts and Updates whose instance was killed. They are judged like any other.
	died atomic.Int64
	// excepted counts the writes and invalidations that were not acknowledged, and
	// repaired those of them that were judged again from the moment of their repair.
	excepted, repaired atomic.Int64
	// failedReads returned no value, so there is nothing to judge.
	failedReads atomic.Int64
}

func (c *counts) checked() int64 {
	return c.reads.Load() + c.writes.Load() + c.died.Load() + c.invalidations.Load()
}

func (c *counts) String() string {
	return fmt.Sprintf("%d operations checked (%d reads, %d writes, %d writes of killed instances, %d invalidations); %d writes excepted, %d of them only until their repair; %d reads failed",
		c.checked(), c.reads.Load(), c.writes.Load(), c.died.Load(), c.invalidations.Load(), c.excepted.Load(), c.repaired.Load(), c.failedReads.Load())
}

// startTraffic gives each instance callers of its own, so that a paused one holds up nobody else's.
func (f *fleet) startTraffic(seeds *rand.Rand, readPause time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	var callers sync.WaitGroup
	repeat := func(pause time.Duration, call func(*rand.Rand)) {
		random := rand.New(rand.NewPCG(seeds.Uint64(), 0))
		callers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(time.Duration(random.Int64N(int64(2*pause) + 1))) {
				call(random)
			}
		})
	}
	for i := range f.members {
		for range writersPerInstance {
			repeat(writePause, func(random *rand.Rand) { f.write(i, drawWrite(random)) })
		}
		for _, shelf := range shelves {
			keys := keysWhere(func(s, _ rune) bool { return s == shelf })
			for range readersPerShelf {
				repeat(readPause, func(random *rand.Rand) { f.read(i, drawRead(random, keys)) })
			}
		}
	}
	return func() { cancel(); callers.Wait() }
}

func drawKeys(random *rand.Rand, from []string, n int) (keys []string) {
	for _, i := range random.Perm(len(from))[:n] {
		keys = append(keys, from[i])
	}
	return keys
}

func drawRead(random *rand.Rand, keys []string) Request {
	if random.IntN(5) == 0 {
		return Request{Method: GetMany, Keys: drawKeys(random, keys, 3)}
	}
	return Request{Method: Get, Keys: drawKeys(random, keys, 1)}
}

func drawWrite(random *rand.Rand) Request {
	switch percent := random.IntN(100); {
	case percent < 50:
		return Request{Method: Put, Keys: drawKeys(random, allKeys, 1)}
	case percent < 75:
		return Request{Method: Update, Keys: drawKeys(random, allKeys, 3)}
	case percent < 90:
		return Request{Method: InvalidateMany, Keys: drawKeys(random, allKeys, 3)}
	case percent < 98:
		tag := rune(tags[random.IntN(len(tags))])
		return Request{Method: InvalidateTag, Tag: string(tag), Keys: keysWhere(func(_, t rune) bool { return t == tag })}
	}
	return Request{Method: Clear, Keys: allKeys}
}

func (f *fleet) read(instance int, r Request) {
	m, call := &f.members[instance], now()
	var reply Reply
	if err := m.process.Load().Call("Instance.Do", r, &reply); err != nil || reply.Err != "" {
		f.counts.failedReads.Add(1)
		time.Sleep(writePause) // Do not spin on a dead instance.
		return
	}
	f.history.addRead(reply.Rows, call, now())
	f.counts.reads.Add(1)
	switch {
	case r.Method != Get:
	case reply.Outcome == cache.Hit:
		m.hits.Add(1)
	case reply.Outcome == cache.Bypass:
		m.bypasses.Add(1)
	}
}

func (f *fleet) write(instance int, r Request) {
	m := &f.members[instance]
	p := m.process.Load()
	if p.killed.Load() {
		return
	}
	r.Write = f.history.newWrite(instance)
	holdsFirst := r.Method == Put || r.Method == Update
	if !holdsFirst {
		f.origin.apply(r)
	}
	var reply Reply
	died := p.Call("Instance.Do", r, &reply) != nil
	finished := func(w *writeRecord) { w.finished = now() }
	invalidated := func(w *writeRecord) { w.invalidated = now() }

	switch {
	case died && holdsFirst:
		f.history.update(r.Write, finished)
		f.counts.died.Add(1)
	case died || reply.Err != "":
		// Older versions of these keys are allowed until the repair, or until the
		// next write that is acknowledged. Everything else is still judged.
		f.counts.excepted.Add(1)
		if reply.Unconfirmed {
			m.unconfirmed.Add(1)
			go func() {
				if p.Call("Instance.AwaitRepair", struct{}{}, nil) == nil {
					f.history.update(r.Write, invalidated)
					f.counts.repaired.Add(1)
				}
			}()
		}
	case holdsFirst:
		f.history.update(r.Write, finished)
		f.counts.writes.Add(1)
		m.acknowledged.Add(1)
	default:
		f.history.update(r.Write, invalidated)
		f.counts.invalidations.Add(1)
	}
}
