//go:build unix

package system

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/record"
)

const (
	hotKeys            = 4
	readersPerInstance = 3
	// writePause leaves room for hits between writes.
	writePause = 20 * time.Millisecond
)

// traffic reads and writes a few hot keys, and checks every read. Each instance
// has clients of its own.
type traffic struct {
	strategy string
	began    time.Time
	lanes    []*lane
	stop     func()

	writes atomic.Int64

	mu      sync.Mutex
	checker record.Checker
}

// lane is the traffic to one instance.
type lane struct {
	url  string
	hits atomic.Int64
}

func startTraffic(t *testing.T, strategy string, urls []string, seed uint64, readPause time.Duration) *traffic {
	ctx, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	tr := &traffic{strategy: strategy, began: time.Now()}
	tr.stop = func() { cancel(); clients.Wait(); tr.checker.Finish() }
	t.Cleanup(tr.stop)

	seeds := rand.New(rand.NewPCG(seed, 1))
	repeat := func(do func(context.Context, *lane, int64), l *lane, pause time.Duration) {
		random := rand.New(rand.NewPCG(seeds.Uint64(), 0))
		clients.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(pause) {
				do(ctx, l, 1+random.Int64N(hotKeys))
			}
		})
	}
	for _, url := range urls {
		l := &lane{url: url}
		tr.lanes = append(tr.lanes, l)
		repeat(tr.write, l, writePause)
		for range readersPerInstance {
			repeat(tr.read, l, readPause)
		}
	}
	return tr
}

func (tr *traffic) send(ctx context.Context, l *lane, method string, id int64, body string) testbed.Reply {
	reply, err := testbed.Send(ctx, method, fmt.Sprintf("%s/%s/%d", l.url, tr.strategy, id), body)
	if err != nil {
		time.Sleep(writePause) // do not spin on a dead instance
		return testbed.Reply{}
	}
	return reply
}

func (tr *traffic) read(ctx context.Context, l *lane, id int64) {
	sent := time.Since(tr.began)
	reply := tr.send(ctx, l, http.MethodGet, id, "")
	if !reply.OK() && reply.Status != http.StatusNotFound {
		return
	}
	if reply.Cache() == "hit" {
		l.hits.Add(1)
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.checker.Read(id, reply.Version, sent, time.Since(tr.began))
}

func (tr *traffic) write(ctx context.Context, l *lane, id int64) {
	reply := tr.send(ctx, l, http.MethodPut, id, `{"price_cents": 120}`)
	acked := time.Since(tr.began)
	if reply.OK() {
		tr.writes.Add(1)
		tr.mu.Lock()
		defer tr.mu.Unlock()
		tr.checker.Write(id, reply.Version, acked)
	}
}

// awaitMore returns once counter has risen by n.
func awaitMore(t *testing.T, n int64, what string, counter *atomic.Int64) {
	t.Helper()
	goal := counter.Load() + n
	testbed.Eventually(t, fmt.Sprintf("%d more %s", n, what), func() bool { return counter.Load() >= goal })
}

func (tr *traffic) awaitWrites(t *testing.T) {
	t.Helper()
	awaitMore(t, 2*hotKeys, "writes are acknowledged", &tr.writes)
}

// awaitHealth returns once writes are acknowledged and every instance has hits.
func (tr *traffic) awaitHealth(t *testing.T) {
	t.Helper()
	tr.awaitWrites(t)
	for _, l := range tr.lanes {
		awaitMore(t, 50, "reads are hits", &l.hits)
	}
}
