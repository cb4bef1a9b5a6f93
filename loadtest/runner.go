package loadtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/stampede/stampede/storage/catalog"
	"github.com/stampede/stampede/storage/sandbox"
)

const (
	// maxOpenRequests bounds an open loop; past it the generator lags, and says so.
	maxOpenRequests = 16_384
	// outsideTimeout is how long an outside endpoint may take over a request.
	outsideTimeout = 30 * time.Second
	// drainTime, plus time for loads, is how long answers may come after the end.
	drainTime = 3 * time.Second
)

var (
	errRunOver     = errors.New("no answer by the end of the run")
	errInterrupted = errors.New("given up when the run was stopped")
)

// Runner sends one arm's load. Its methods may be called while Run runs.
type Runner struct {
	plan     Plan
	requests *requests // nil for an outside endpoint
	remote   *remote   // likewise
	pacer    *pacer

	mu       sync.Mutex
	began    time.Time
	elapsed  time.Duration // set when the load has ended
	recorder recorder
	sealed   int // buckets before this one hold no histogram
	checker  Checker
	origin   originLoads
	marks    []Mark
	notes    []string
}

// Prepare checks the plan and sets up its sandbox on every target. Follow it
// with Run, or else Release.
func Prepare(ctx context.Context, plan Plan) (*Runner, error) {
	if err := plan.Workload.Check(); err != nil {
		return nil, err
	}
	r := &Runner{plan: plan, pacer: &pacer{duration: plan.Workload.Duration, due: map[uint64]time.Duration{}}}
	if plan.Workload.Clients == 0 {
		r.pacer.rate = plan.Workload.Rate
	}
	r.checker.OnOutdated = func(sent time.Duration) { r.recorder.bucket(min(sent, plan.Workload.Duration-1)).Outdated++ }
	// Hybrid needs two loads before its first hit.
	r.recorder.warmup = min(max(time.Second, 2*plan.Settings.LoadTime+BucketWidth), plan.Workload.Duration/2)
	if plan.URL != "" {
		return r, nil
	}
	if err := plan.Settings.CheckFor(plan.Strategy); err != nil {
		return nil, err
	}

	spec := sandbox.Spec{
		ID: catalog.NewScopeName(), Strategy: plan.Strategy, Settings: plan.Settings, WarmFrom: plan.Workload.FirstID(), NoGutter: plan.NoGutter,
		Proxied: plan.Proxied || slices.ContainsFunc(plan.Faults, func(f Fault) bool { return f.Begin.Redis != nil }),
	}
	r.remote = &remote{targets: plan.Targets, header: spec.Encode(), instances: map[string]*instance{}}
	var bases []string
	for _, target := range plan.Targets {
		bases = append(bases, target+"/"+string(plan.Strategy)+"/")
	}
	r.requests = newRequests(plan.Workload, bases, http.Header{sandbox.Header: {r.remote.header}})

	ctx, cancel := context.WithTimeout(ctx, plan.Settings.Timeout()+time.Duration(plan.Settings.Warm)*(plan.Settings.LoadTime+time.Millisecond))
	defer cancel()
	// Ask until no new instance turns up, in case a target is a load balancer.
	for known := -1; known < r.remote.count(); {
		known = r.remote.count()
		if err := r.remote.sendAll(ctx, sandbox.Control{}); err != nil {
			r.Release()
			return nil, err
		}
	}
	return r, nil
}

// Release ends the sandbox. If an instance cannot be told, it does so by itself.
func (r *Runner) Release() {
	if r.remote != nil {
		ctx, cancel := context.WithTimeout(context.Background(), controlTimeout)
		defer cancel()
		_ = r.remote.sendAll(ctx, sandbox.Control{End: true})
	}
}

// Run sends the load until its duration or ctx ends, and releases the sandbox.
func (r *Runner) Run(ctx context.Context) Arm {
	defer r.Release()
	w := r.plan.Workload
	r.mu.Lock()
	r.began = time.Now()
	r.mu.Unlock()

	// A late generator gets a moment to catch up, and is then cut off.
	sending, stopSending := context.WithTimeout(ctx, w.Duration+time.Second)
	defer stopSending()
	answering, giveUp := context.WithCancelCause(context.WithoutCancel(ctx))
	defer giveUp(nil)
	defer time.AfterFunc(w.Duration+drainTime+3*r.plan.Settings.LoadTime, func() { giveUp(errRunOver) }).Stop()
	defer context.AfterFunc(ctx, func() {
		r.endLoad()
		time.AfterFunc(time.Second, func() { giveUp(errInterrupted) })
	})()

	var background sync.WaitGroup
	for _, fault := range r.plan.Faults {
		background.Go(func() { r.inflict(sending, fault) })
	}
	background.Go(func() { r.watch(sending) })

	attacker, closeConnections := r.newAttacker(answering)
	defer closeConnections()
	r.pacer.began, r.pacer.stop, r.pacer.expect, r.pacer.timer = r.began, sending.Done(), r.expect, time.NewTimer(0)
	defer context.AfterFunc(sending, func() { attacker.Stop() })()
	export := newExporter(r.plan)
	for result := range attacker.Attack(r.targeter(), r.pacer, 0, "") {
		s := r.record(result)
		export.write(result, s, r.began)
	}
	_ = Sleep(sending, time.Until(r.began.Add(w.Duration))) // the last request was due a little before the end
	r.endLoad()
	stopSending()
	background.Wait()

	if err := export.flush(); err != nil {
		r.note("The export for Vegeta is incomplete: %v.", err)
	}
	return r.finish(ctx.Err() != nil)
}

func (r *Runner) endLoad() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.elapsed = cmp.Or(r.elapsed, min(time.Since(r.began), r.plan.Workload.Duration))
}

func (r *Runner) targeter() vegeta.Targeter {
	if r.requests != nil {
		return r.requests.next
	}
	return vegeta.NewStaticTargeter(vegeta.Target{Method: http.MethodGet, URL: r.plan.URL, Header: r.plan.Header})
}

// newAttacker returns one whose open requests all fail when ctx ends.
func (r *Runner) newAttacker(ctx context.Context) (attacker *vegeta.Attacker, closeConnections func()) {
	// An outside endpoint's bodies are read but not kept.
	timeout, keepBody := outsideTimeout, int64(0)
	if r.remote != nil {
		timeout, keepBody = 2*r.plan.Settings.Timeout(), 16<<10
	}
	transport := newTransport(ctx, timeout)
	clients := uint64(r.plan.Workload.Clients)
	return vegeta.NewAttacker(
		vegeta.Client(&http.Client{Transport: transport}),
		vegeta.Redirects(vegeta.NoFollow),
		vegeta.MaxBody(keepBody),
		vegeta.Workers(cmp.Or(clients, vegeta.DefaultWorkers)),
		vegeta.MaxWorkers(cmp.Or(clients, maxOpenRequests)),
	), transport.CloseIdleConnections
}

func (r *Runner) note(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}
