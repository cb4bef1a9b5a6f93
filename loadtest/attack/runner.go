package attack

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/stampede/stampede/loadtest/record"
	"github.com/stampede/stampede/loadtest/resultfile"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/traffic"
)

const (
	// maxOpenRequests is how many requests may wait for answers at once. Beyond
	// it the generator falls behind, and the arm reports that it lagged.
	maxOpenRequests = 16_384
	// drainTime, plus three load times, is how long the runner waits for
	// answers after the load has ended.
	drainTime = 3 * time.Second
	// sealEvery is how often the runner frees the histograms of finished buckets.
	sealEvery = time.Second
)

// Runner sends one arm's load, in three steps:
//
//  1. The pacer takes each request from the traffic when it is due.
//  2. The target turns it into an HTTP call, and Vegeta sends that.
//  3. The answer becomes a sample, which goes to the recorder, the target and the export.
//
// Snapshot and Elapsed may be called while Run runs.
type Runner struct {
	plan   Plan
	limits Limits
	pacer  *pacer

	mu       sync.Mutex
	began    time.Time
	lasted   time.Duration // zero until the load has ended
	recorder record.Recorder
}

// Prepare checks the plan and opens its target. Call either Run or Release next.
func Prepare(ctx context.Context, plan Plan) (*Runner, error) {
	if err := traffic.Check(plan.Workload); err != nil {
		return nil, err
	}
	if plan.Traffic == nil {
		plan.Traffic = traffic.Draw(plan.Workload)
	}
	if err := plan.Target.Open(ctx, plan.Workload); err != nil {
		return nil, err
	}
	r := &Runner{plan: plan, limits: plan.Target.Limits()}
	r.pacer = &pacer{source: plan.Traffic, workload: plan.Workload, open: map[uint64]time.Duration{}}
	// The warm-up covers two loads, because hybrid needs two before its first hit.
	r.recorder.Warmup = min(max(time.Second, 2*r.limits.LoadTime+run.BucketWidth), plan.Workload.Duration/2)
	return r, nil
}

// Release closes the target of a runner that will not run.
func (r *Runner) Release() { r.plan.Target.Close() }

// Run sends the load until the workload's duration is over or ctx ends, and then closes the target.
func (r *Runner) Run(ctx context.Context) run.Arm {
	defer r.Release()
	duration := r.plan.Workload.Duration
	r.mu.Lock()
	r.began = time.Now()
	r.mu.Unlock()

	// A generator that is behind gets one more second to catch up.
	sending, stopSending := context.WithTimeout(ctx, duration+time.Second)
	defer stopSending()
	// Requests that are already out may still be answered after sending stops.
	answering, giveUp := context.WithCancelCause(context.WithoutCancel(ctx))
	defer giveUp(nil)
	defer time.AfterFunc(duration+drainTime+3*r.limits.LoadTime, func() { giveUp(record.ErrRunOver) }).Stop()
	defer context.AfterFunc(ctx, func() {
		r.endLoad()
		time.AfterFunc(time.Second, func() { giveUp(record.ErrInterrupted) })
	})()

	var background sync.WaitGroup
	background.Go(func() { r.plan.Target.Accompany(sending, r.began) })
	background.Go(func() { r.sealBuckets(sending) })
	exportErr := r.send(sending, answering)
	_ = Sleep(sending, time.Until(r.began.Add(duration))) // The last request was due a little before the end.
	r.endLoad()
	stopSending()
	background.Wait()
	return r.finish(ctx.Err() != nil, exportErr)
}

// send returns when every request has its answer. Its error is that of the export.
func (r *Runner) send(sending, answering context.Context) error {
	transport := newTransport(answering, r.limits.Timeout)
	defer transport.CloseIdleConnections()
	clients := uint64(r.plan.Workload.Clients)
	attacker := vegeta.NewAttacker(
		vegeta.Client(&http.Client{Transport: transport}),
		vegeta.Redirects(vegeta.NoFollow),
		vegeta.MaxBody(r.limits.BodyBytes),
		vegeta.Workers(cmp.Or(clients, vegeta.DefaultWorkers)),
		vegeta.MaxWorkers(cmp.Or(clients, maxOpenRequests)),
	)
	defer context.AfterFunc(sending, func() { attacker.Stop() })()
	nextCall := func(call *vegeta.Target) error {
		*call = r.plan.Target.Call(r.pacer.take())
		return nil
	}

	r.pacer.began, r.pacer.stop = r.began, sending.Done()
	export := resultfile.NewExporter(r.plan.Export, r.plan.Name, r.began)
	for result := range attacker.Attack(nextCall, r.pacer, 0, "") {
		sample := record.SampleOf(result, r.began)
		r.mu.Lock()
		sample.Due = r.pacer.answered(result.Seq, sample.Sent)
		r.recorder.Add(sample)
		r.mu.Unlock()
		r.plan.Target.Observe(result, sample)
		export.Write(result, sample)
	}
	return export.Flush()
}

// sealBuckets keeps memory flat, by sealing the buckets that can get no more answers.
func (r *Runner) sealBuckets(ctx context.Context) {
	for Sleep(ctx, sealEvery) == nil {
		r.mu.Lock()
		now := time.Since(r.began)
		oldest := slices.Min(append(r.pacer.unanswered(), now))
		// A body that never ends must not keep every later bucket open.
		r.recorder.SealBefore(max(min(oldest, now-sealEvery), now-r.limits.Timeout-time.Minute))
		r.mu.Unlock()
	}
}

func (r *Runner) endLoad() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lasted = cmp.Or(r.lasted, min(time.Since(r.began), r.plan.Workload.Duration))
}

// finish returns the whole arm, with a note on whatever makes its figures doubtful.
func (r *Runner) finish(interrupted bool, exportErr error) run.Arm {
	w := r.plan.Workload
	r.plan.Target.Finish(r.Elapsed())
	arm := r.Snapshot(0)
	for i := range arm.Buckets {
		arm.Buckets[i].Unfinished = false
	}
	note := func(format string, args ...any) { arm.Notes = append(arm.Notes, fmt.Sprintf(format, args...)) }
	if exportErr != nil {
		note("The export for Vegeta is incomplete: %v.", exportErr)
	}
	// A gap in the answers is a stall only if neither a finite database nor a fault could explain it.
	if silence := r.recorder.LongestSilence; silence > time.Second+3*r.limits.LoadTime && w.DBCapacity == 0 && len(arm.Marks) == 0 {
		note("The service lagged: it stalled, and no answer came for %.1f s. Latency counts that time.", silence.Seconds())
		arm.Failures = append(arm.Failures, "the service stalled")
	}
	if !interrupted && w.Clients == 0 && !r.pacer.sentAll {
		arm.Totals.Lagged = true
		note("Only %d of the %.0f planned requests went out in time.", arm.Totals.Requests, w.Rate*r.Elapsed().Seconds())
	}
	return arm
}

// Snapshot returns the arm so far, with its buckets from the given time on.
func (r *Runner) Snapshot(from time.Duration) run.Arm {
	arm, elapsed := run.Arm{Name: r.plan.Name, Workload: r.plan.Workload}, r.Elapsed()
	r.mu.Lock()
	r.recorder.Fill(&arm, from, elapsed)
	for _, due := range append(r.pacer.unanswered(), elapsed) {
		if bucket := arm.BucketAt(due); bucket != nil {
			bucket.Unfinished = true
		}
	}
	r.mu.Unlock()
	r.plan.Target.Describe(&arm, elapsed)
	return arm
}

// Elapsed is how long the arm has sent load.
func (r *Runner) Elapsed() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.began.IsZero() {
		return 0
	}
	return cmp.Or(r.lasted, min(time.Since(r.began), r.plan.Workload.Duration))
}
