package loadtest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/stampede/stampede/storage/sandbox"
)

const (
	gatherEvery    = 250 * time.Millisecond
	controlTimeout = 2 * time.Second
)

func (r *Runner) expect(due time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recorder.bucket(due).expected++
}

func (r *Runner) record(result *vegeta.Result) sample {
	sent := result.Timestamp.Sub(r.began)
	s := sample{sent: sent, answered: sent + result.Latency, code: int(result.Code)}
	s.due = min(r.pacer.takeDue(result.Seq, sent), r.plan.Workload.Duration-1)
	s.outcome, s.cause = classify(result)
	if instance := result.Headers[sandbox.InstanceHeader]; instance != nil && r.remote != nil {
		r.remote.notice(instance[0])
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.recorder.add(s)
	if r.remote != nil && s.cause == "" {
		id, _ := strconv.ParseInt(result.URL[strings.LastIndexByte(result.URL, '/')+1:], 10, 64)
		if s.outcome == Write {
			r.checker.Write(id, versionIn(result.Body), s.answered)
		} else {
			r.checker.Read(id, versionIn(result.Body), s.sent, s.answered)
		}
	}
	return s
}

// versionIn reads a summary's version, or 0 from a 404. Decoding the whole body
// would slow the generator.
func versionIn(summary []byte) int64 {
	_, rest, _ := bytes.Cut(summary, []byte(`"version":`))
	digits, _, _ := bytes.Cut(rest, []byte(","))
	version, _ := strconv.ParseInt(string(digits), 10, 64)
	return version
}

// watch gathers origin loads and seals old buckets, which keeps memory flat.
func (r *Runner) watch(ctx context.Context) {
	for Sleep(ctx, gatherEvery) == nil {
		now := time.Since(r.began)
		r.gather(ctx, now)

		r.mu.Lock()
		// No request outlives its timeout, however the buckets around it fare.
		abandoned := now - max(outsideTimeout, 2*r.plan.Settings.Timeout()) - time.Minute
		for ; r.sealed < len(r.recorder.buckets)-1; r.sealed++ {
			b := &r.recorder.buckets[r.sealed]
			if b.answered != b.expected && time.Duration(r.sealed)*BucketWidth > abandoned {
				break
			}
			b.seal()
		}
		r.mu.Unlock()
	}
}

// gather counts the origin's loads up to the given time. What an instance
// fails to report now, it reports next time.
func (r *Runner) gather(ctx context.Context, until time.Duration) {
	if r.remote == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, controlTimeout)
	defer cancel()
	_ = r.remote.sendAll(ctx, sandbox.Control{})

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range r.remote.takeEvents() {
		r.origin.pending = append(r.origin.pending, loadEvent{event.at.Sub(r.began), event.change})
	}
	r.origin.sweep(until, cmp.Or(r.elapsed, r.plan.Workload.Duration), &r.recorder)
}

// finish gathers the last loads, and notes whatever makes the figures doubtful.
func (r *Runner) finish(interrupted bool) Arm {
	asked := time.Now()
	r.gather(context.Background(), math.MaxInt64)
	if r.remote != nil {
		for _, heard := range r.remote.silentSince(asked) {
			r.note("An instance stopped answering after %.1f s; its later origin loads are not counted.", max(heard.Sub(r.began), 0).Seconds())
		}
	}
	r.mu.Lock()
	r.checker.Finish()
	r.recorder.bucket(r.elapsed - 1)
	silence := r.recorder.silence
	r.mu.Unlock()
	if silence > time.Second+3*r.plan.Settings.LoadTime {
		r.note("The service lagged: it stalled, and no answer came for %.1f s. Latency counts that time.", silence.Seconds())
	}

	arm := r.Snapshot(0)
	for i := range arm.Buckets {
		arm.Buckets[i].Unfinished = false
	}
	if !interrupted && r.plan.Workload.Clients == 0 && !r.pacer.sentAll() {
		arm.Totals.Lagged = true
		arm.Notes = append(arm.Notes, fmt.Sprintf("Only %d of the %.0f planned requests went out in time.",
			arm.Totals.Requests, r.pacer.Rate(0)*r.elapsed.Seconds()))
	}
	return arm
}

// Snapshot returns the arm so far, with its buckets from the given time on.
func (r *Runner) Snapshot(from time.Duration) Arm {
	r.mu.Lock()
	defer r.mu.Unlock()
	arm := Arm{
		Name: cmp.Or(r.plan.Name, string(r.plan.Strategy)), Strategy: string(r.plan.Strategy),
		Workload: r.plan.Workload, Marks: slices.Clone(r.marks), Notes: slices.Clone(r.notes),
	}
	now := cmp.Or(r.elapsed, r.sinceStart())
	r.recorder.fill(&arm, from, now)
	for i := range arm.Buckets {
		b := &arm.Buckets[i]
		start := time.Duration(b.StartMS) * time.Millisecond
		open := r.recorder.bucket(start)
		b.Unfinished = open.answered < open.expected || start+BucketWidth > now || (r.remote != nil && start+BucketWidth > r.origin.swept)
	}
	for i := range arm.Marks {
		if arm.Marks[i].EndMS == openMark {
			arm.Marks[i].EndMS = max(now.Milliseconds(), arm.Marks[i].StartMS)
		}
	}
	if r.remote == nil {
		arm.URL, arm.Workload.Keys = RedactURL(r.plan.URL), 0
		return arm
	}
	arm.Settings, arm.Instances = new(r.plan.Settings), r.remote.count()
	arm.Totals.OriginLoads, arm.Totals.PeakLoads = new(r.origin.total), new(r.origin.peak)
	arm.Totals.Waited = new(arm.Totals.Outcomes[Waited])
	arm.Totals.OutdatedReads, arm.Totals.OutdatedAgeMS = new(r.checker.Outdated), milliseconds(r.checker.GreatestAge)
	return arm
}

// Elapsed is how long the arm has run.
func (r *Runner) Elapsed() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(r.elapsed, r.sinceStart())
}

func (r *Runner) sinceStart() time.Duration {
	if r.began.IsZero() {
		return 0
	}
	return time.Since(r.began)
}
