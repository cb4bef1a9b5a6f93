package loadtest

import (
	"context"
	"errors"
	"time"

	"github.com/stampede/stampede/storage/sandbox"
)

// openMark is the end of a band that has not ended.
const openMark = -1

// Mark labels the present moment.
func (r *Runner) Mark(label string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.sinceStart().Milliseconds()
	r.marks = append(r.marks, Mark{Label: label, StartMS: now, EndMS: now})
}

// MarkBand labels the time from now until end is called, or the arm ends.
func (r *Runner) MarkBand(label string) (end func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	index := len(r.marks)
	r.marks = append(r.marks, Mark{Label: label, StartMS: r.sinceStart().Milliseconds(), EndMS: openMark})
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.marks[index].EndMS = r.sinceStart().Milliseconds()
	}
}

// Steer changes the rate and the share of writes of an open loop over a strategy.
func (r *Runner) Steer(rate, writes float64) error {
	w := r.plan.Workload
	w.Rate, w.Writes = rate, writes
	if err := w.Check(); err != nil {
		return err
	}
	r.pacer.setRate(rate)
	r.requests.setWrites(writes)
	return nil
}

// Control changes the arm's sandbox on the given targets, or else on all.
func (r *Runner) Control(ctx context.Context, control sandbox.Control, only ...int) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*controlTimeout)
	defer cancel()
	if len(only) == 0 {
		return r.remote.sendAll(ctx, control)
	}
	for _, index := range only {
		err = errors.Join(err, r.remote.send(ctx, r.plan.Targets[index], control))
	}
	return err
}

func (r *Runner) inflict(ctx context.Context, fault Fault) {
	report := func(err error) {
		if err != nil && ctx.Err() == nil {
			r.note("The fault %q did not go as planned: %v.", fault.Label, err)
		}
	}
	if Sleep(ctx, time.Until(r.began.Add(fault.At))) != nil {
		return
	}
	if fault.Kill != nil {
		r.gather(ctx, time.Since(r.began)) // its loads die with it
		for _, index := range fault.Only {
			r.requests.avoid(index)
		}
		r.Mark(fault.Label)
		report(fault.Kill())
		return
	}

	endBand := func() {}
	if lasting := fault.Begin.Redis != nil || fault.Begin.Origin != nil; lasting {
		endBand = r.MarkBand(fault.Label)
	} else {
		r.Mark(fault.Label)
	}
	report(r.Control(ctx, fault.Begin, fault.Only...))
	if fault.For > 0 && Sleep(ctx, time.Until(r.began.Add(fault.At+fault.For))) == nil {
		report(r.Control(ctx, fault.End, fault.Only...))
		endBand()
	}
}
