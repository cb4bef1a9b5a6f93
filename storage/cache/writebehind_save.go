package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/queue"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
)

const (
	// Single writes are saved in turn. After savePatience the next one starts
	// anyway, up to maxSaves, so that one locked row does not hold up the rest.
	savePatience = 250 * time.Millisecond
	maxSaves     = 8
)

// claimedWrite is one write, from its claim to its report.
type claimedWrite[V any] struct {
	Write[V]
	queued queue.Write

	mu      sync.Mutex
	report  queue.Report
	err     error
	running int  // saves that have not returned
	handed  bool // whether the flush has taken the report
}

// saveClaim saves the claimed writes, and returns a report on each and the first error.
func (w *writeBehind[V]) saveClaim(ctx context.Context, claim *queue.Claim) (reports []queue.Report, err error) {
	defer tasks.Repeat(w.LockTTL/3, func() { w.warn("a claim on queued writes could not be renewed", claim.Renew(ctx)) })()
	var all, readable []*claimedWrite[V]
	for _, queued := range claim.Writes {
		c := &claimedWrite[V]{queued: queued, report: queue.Report{Claim: claim, Key: queued.Key, Result: queue.Untried}}
		all = append(all, c)
		if c.Write, c.err = w.format.decode(ctx, queued); c.err == nil {
			readable = append(readable, c)
		}
	}
	if w.Source.SaveBatch == nil || len(readable) < 2 || !claim.Held() || w.send(ctx, readable) != nil {
		w.saveSingly(ctx, claim, readable)
	}
	for _, c := range all {
		if errors.Is(c.err, ErrRefused) || errors.Is(c.err, ErrUnreadable) {
			w.giveUp(ctx, c)
		} else {
			err = cmp.Or(err, c.err)
		}
		c.mu.Lock()
		c.report.Running, c.handed = c.running > 0, true
		reports = append(reports, c.report)
		c.mu.Unlock()
	}
	return reports, err
}

// saveSingly finds the bad writes of a batch that failed, and serves a Source without SaveBatch.
func (w *writeBehind[V]) saveSingly(ctx context.Context, claim *queue.Claim, writes []*claimedWrite[V]) {
	var saves sync.WaitGroup
	defer saves.Wait()
	semaphore := make(chan struct{}, maxSaves)
	for i := range writes {
		if semaphore <- struct{}{}; !claim.Held() || ctx.Err() != nil {
			return
		}
		done := make(chan struct{})
		saves.Go(func() {
			defer func() { <-semaphore; close(done) }()
			_ = w.send(ctx, writes[i:i+1]) // The write keeps the error.
		})
		select {
		case <-done:
		case <-time.After(savePatience):
		}
	}
}

// send makes one call to the origin, and notes its result in each write.
func (w *writeBehind[V]) send(ctx context.Context, batch []*claimedWrite[V]) error {
	writes := make([]Write[V], len(batch))
	for i, c := range batch {
		writes[i] = c.Write
		c.mu.Lock()
		c.running++
		c.mu.Unlock()
	}
	abandoned, err := w.commit(ctx, func(ctx context.Context) (err error) {
		switch first := writes[0]; {
		case w.Source.SaveBatch != nil:
			err = w.Source.SaveBatch(ctx, writes)
		case first.Deleted:
			err = w.Source.Delete(ctx, first.Key)
		default:
			_, err = w.Source.Save(ctx, first.Key, first.Value)
		}
		return err
	}, func(err error) {
		if err != nil {
			err = context.DeadlineExceeded
		}
		w.warn("a late save was not reported", w.report(ctx, w.returned(batch, err)...))
	})
	if !abandoned {
		w.returned(batch, err)
	}
	for _, c := range batch {
		c.mu.Lock()
		if c.report.Result = queue.Saved; err != nil {
			c.report.Result = queue.Failed
		}
		if err == nil || len(batch) == 1 { // A batch's error does not say which write is to blame.
			c.err = err
		}
		c.mu.Unlock()
	}
	return err
}

// returned notes that a call to the origin has ended. If the flush did not wait
// for that, it returns the reports that are now owed.
func (w *writeBehind[V]) returned(batch []*claimedWrite[V], err error) (late []queue.Report) {
	// A commit that failed may yet take effect, as when only its answer was lost.
	linger := lateCommitMargin
	switch {
	case err == nil || errors.Is(err, ErrRefused):
		linger = 0
	case errors.Is(err, context.DeadlineExceeded):
		linger += w.Timeout
	}
	for _, c := range batch {
		c.mu.Lock()
		c.running--
		c.report.Linger = max(c.report.Linger, linger)
		if c.handed && c.running == 0 {
			late = append(late, queue.Report{Claim: c.report.Claim, Key: c.Key, Result: queue.Failed, Linger: max(c.report.Linger, time.Millisecond)})
		}
		c.mu.Unlock()
	}
	return late
}

// giveUp hands a write that can never be saved to the program, or else sets it aside.
func (w *writeBehind[V]) giveUp(ctx context.Context, c *claimedWrite[V]) {
	refusal := Refusal[V]{Write: c.Write, Err: c.err}
	if errors.Is(c.err, ErrUnreadable) {
		record, _ := c.queued.Record() // A damaged record holds all the bytes.
		var none V
		refusal.Value, refusal.Encoded = none, record.Original()
	}
	result, err := queue.Aside, errors.New("Config.OnRefused is not set")
	if w.OnRefused != nil {
		_, err = tasks.Guarded(ctx, w.Timeout, func(ctx context.Context) (struct{}, error) { return struct{}{}, w.OnRefused(ctx, refusal) })
	}
	if err == nil {
		result = queue.Dropped
	} else { // Each such write is logged, where warn would pass over most.
		w.Logger.Error("an accepted write cannot be saved, and stays in Redis", "cache", w.Name, "key", c.Key, "error", fmt.Errorf("%w; %w", c.err, err))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.report.Result = result
}
