package live

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/traffic"
)

// Why a run ended, as its viewers are told.
var (
	errStopped  = errors.New("stopped")
	errNoViewer = errors.New("stopped because nobody was watching")
	errTimeUp   = errors.New("stopped at the time limit")
)

// liveRun is two lanes under the same traffic, each in a sandbox of its own.
type liveRun struct {
	id      string
	started time.Time
	first   setup
	lanes   [2]lane

	sending context.Context // its cause says why the run ended
	stop    context.CancelCauseFunc
	done    chan struct{} // closed once arms is set
	arms    [2]run.Arm    // as they ended

	// changing is held while a change reaches the lanes, or the run is saved.
	// Frames do not wait for it.
	changing sync.Mutex
	changes  int
	steered  bool   // a knob was moved
	saved    string // the name of its report

	mu        sync.Mutex
	setup     setup
	faults    map[string]func() // those under way, each with what ends its bands
	viewers   int
	abandoned *time.Timer
}

// lane is one strategy under load, with the parts of it that the page steers.
type lane struct {
	*attack.Runner
	traffic *traffic.Drawn
	target  *attack.Strategy
}

// startRun sends load to target until ctx ends, the time is up or the run is stopped.
func startRun(ctx context.Context, target string, s setup, timeLimit time.Duration) (*liveRun, error) {
	r := &liveRun{id: rand.Text(), first: s, setup: s, done: make(chan struct{}), faults: map[string]func(){}}
	for i, strategy := range s.Strategies {
		workload := s.workload(timeLimit)
		requests := traffic.Draw(workload)
		loaded := attack.NewStrategy(attack.Setup{Strategy: strategy, Settings: s.settings(), Instances: []string{target}, Proxied: true, NoGutter: true})
		runner, err := attack.Prepare(ctx, attack.Plan{Target: loaded, Workload: workload, Traffic: requests})
		if err != nil {
			for _, prepared := range r.lanes[:i] {
				prepared.Release()
			}
			return nil, refuse(http.StatusServiceUnavailable, "%s could not be set up: %w", strategy, err)
		}
		r.lanes[i] = lane{runner, requests, loaded}
	}
	r.started = time.Now()
	r.sending, r.stop = context.WithCancelCause(ctx)
	r.abandoned = time.AfterFunc(viewerGrace, func() { r.stop(errNoViewer) })
	go r.send()
	return r, nil
}

func (r *liveRun) send() {
	defer close(r.done)
	var lanes sync.WaitGroup
	for i, lane := range r.lanes {
		lanes.Go(func() { r.arms[i] = lane.Run(r.sending) })
	}
	lanes.Wait()
	r.stop(errTimeUp)
}

// finish stops the load and waits for its last answers.
func (r *liveRun) finish() {
	r.stop(errStopped)
	<-r.done
}

func (r *liveRun) ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// watch keeps the run going until leave is called.
func (r *liveRun) watch() (leave func(), err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.viewers == maxViewers {
		return nil, refuse(http.StatusTooManyRequests, "a run may have %d viewers at once", maxViewers)
	}
	r.viewers++
	r.abandoned.Stop()
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.viewers--; r.viewers == 0 {
			r.abandoned.Reset(viewerGrace)
		}
	}, nil
}

// state returns the present setup, and the names of the faults under way.
func (r *liveRun) state() (setup, []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.setup, slices.AppendSeq([]string{}, maps.Keys(r.faults))
}
